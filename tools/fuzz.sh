#!/bin/bash
# usage: fuzz.sh                       a short run of every target, the same each time
#        fuzz.sh SECONDS [TARGET...]   this much CPU time for each; the corpus is kept for next time
# Needs what test.sh installs. An input that fails is saved in the build folder; to run it again:
#        ANYSM_FUZZ_TARGET=ptx build/fuzz/bin/anysm_fuzz FILE
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

seconds=${1:-}
[[ $seconds =~ ^[0-9]*$ ]] || fail "usage: fuzz.sh [SECONDS [TARGET...]]"
targets=("${@:2}")
[ ${#targets[@]} != 0 ] || targets=(ptx includes entries bundles elf manifests fleets built_files authoring)

if [ -n "$seconds" ]; then
  folder=$build/fuzz optimisation=-O1 sanitizers=address,undefined options=()
else # optimising and UBSan would each add more to the build than the run takes
  folder=$build/fuzz-short optimisation=-O0 sanitizers=address options=(-seed=1 -runs=600)
  rm -rf "$folder/corpus"
fi

run_target() {
  local corpus=$folder/corpus/$1 log=$folder/$1.log
  if [ -n "$seconds" ]; then ulimit -St "$seconds"; fi
  if ! ANYSM_FUZZ_TARGET=$1 ANYSM_FUZZ_SEEDS=$corpus "$folder/bin/anysm_fuzz" "$corpus" \
    -max_len=16384 -timeout=120 -print_final_stats=1 "-artifact_prefix=$folder/$1-" \
    "${options[@]}" >"$log" 2>&1; then
    tail -n 80 "$log" >&2
    fail "the target '$1' failed"
  fi
  say "$1: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs, no finding"
}

say "building the fuzzers"
CC=clang CXX=clang++ configure "$folder" -DANYSM_BUILD_TESTS=ON -DANYSM_BUILD_PYTHON=OFF \
  -DCMAKE_CXX_FLAGS_RELEASE=$optimisation -DANYSM_SANITIZE=$sanitizers,fuzzer-no-link
cmake --build "$folder" -j "$(nproc)" --target anysm_fuzz
for target in "${targets[@]}"; do (run_target "$target"); done
