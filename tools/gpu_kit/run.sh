#!/bin/bash
# usage: run.sh LOG_DIR CUDA_13 CUDA_12 [PATTERN]
# Runs what pack.sh put in build-kit/, or the tests whose names match, on this machine's GPU.
# CUDA_13 is a whole toolkit, with compute-sanitizer; of CUDA_12, bin/ptxas is enough.
# A test that is skipped fails the run, since the kit is there to run them.
set -euo pipefail
if [ $# -lt 3 ]; then
  echo "usage: run.sh LOG_DIR CUDA_13 CUDA_12 [PATTERN]" >&2
  exit 2
fi
root=$(realpath "$(dirname "$0")/../..")
kit=$root/build-kit pattern=${4:-.}
mkdir -p "$1"
log=$(realpath "$1")/gpu_kit.log
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for major in 13 12; do
  shift
  toolkit=$(realpath -e "$1")
  ln -s "$toolkit" "$work/cuda-$major"
done
unset "${!ANYSM_@}"
export ANYSM_SOURCE_DIR=$root ANYSM_TOOLKIT_DIR=$work
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
: >"$log"
python3 -m pip install -q --no-index --no-deps --target "$work/site" "$kit"/anysm-*.whl

# Takes a name and a command. All tests share the GPU, and so each may wait long for it.
run_test() {
  local name=$1 status=0 verdict=FAILED folder start=$SECONDS
  shift
  folder=$(mktemp -d -p "$work")
  (cd "$folder" && ANYSM_CACHE_DIR=$folder/cache timeout -k 5 420 "$@") >"$folder/printed" 2>&1 ||
    status=$?
  if [ "$status" = 77 ] || grep -qE '^(\[  SKIPPED \]|no GPU$)' "$folder/printed"; then
    verdict=SKIPPED
  elif [ "$status" = 0 ]; then
    verdict=passed
  fi
  echo "$verdict $name ($((SECONDS - start)) s)" | tee -a "$work/verdicts"
  if [ "$verdict" = FAILED ]; then tail -n 12 "$folder/printed"; fi
  { flock 1 && echo "==== $verdict $name" && cat "$folder/printed"; } >>"$log"
}

start() {
  [[ $1 =~ $pattern ]] || return 0
  while [ "$(jobs -rp | wc -l)" -ge "$(nproc)" ]; do wait -n || true; done
  echo "$1" >>"$work/started"
  run_test "$@" &
}

# Takes a prefix for the names, a GoogleTest program, a filter, and a command to run it under.
start_each() {
  local prefix=$1 program=$kit/bin/$2 filter=$3 names name
  shift 3
  names=$("$program" --gtest_list_tests "--gtest_filter=$filter" |
    awk '/^[^ ].*\.$/ { suite = $1 } /^ / { print suite $1 }' | grep .)
  for name in $names; do start "$prefix.$name" "$@" "$program" "--gtest_filter=$name"; done
}

start_consumer() {
  local toolkits
  for toolkits in "$work/cuda-13" none; do
    start "consumers.$1.${toolkits##*/}" env "ANYSM_TOOLKITS=$toolkits" bash -o pipefail -c \
      '"$@" | tee /dev/stderr | grep -E "^answer" | uniq | xargs | grep -qx "answer 42"' - "${@:2}"
  done
}

for example in torch_wheel renderer tracing_jit rust_build; do
  start "examples.$example" bash "$root/tests/examples/run.sh" "$example" "$kit/examples/$example" "$work"
done
start examples.tutorial env "PYTHONPATH=$work/site" bash "$root/tests/examples/run.sh" tutorial \
  "$kit/examples/tutorial" "$work"
for name in cold_and_warm lowered from_bundle; do
  start "demo.$name" bash "$root/tests/gpu/demo.sh" "$name" "$kit" "$work"
done
for name in algorithms_{90,120} python package gate refusals dependent_launch cub features warmed rdc driver_api \
  big_shared {triton,compiled,flex}_{61,70,75}; do
  start "programs.$name" bash "$root/tests/gpu/programs.sh" "$name" "$kit" "$work"
done
# shellcheck disable=SC2016 # the inner shell expands it
start python env "PYTHONPATH=$work/site" "ANYSM_TOOLKITS=$work/cuda-13" bash -o pipefail -c \
  'python3 -m pytest -q -p no:cacheprovider "$1" | tee /dev/stderr | tail -1 | grep -v skipped' - \
  "$root/tests/python/gpu"
start_consumer hooks "$kit/consumers/hooks/unchanged"
for library in anysm anysm_static; do
  start_consumer "c.$library" "$kit/consumers/c/with_$library"
  start_consumer "cpp.$library" "$kit/consumers/cpp/with_$library"
  start_consumer "plugin.$library" "$kit"/consumers/cpp/{loader,"libplugin_with_$library.so"}
done
start_each gpu gpu_test '*'
start_each lowering lowering_gpu_test '*'
# anysm asks the driver whether a context still lives, so errors of the API are no fault.
memcheck=("$work/cuda-13/bin/compute-sanitizer" --error-exitcode 1 --report-api-errors no)
start_each memcheck gpu_test '*ThirtyTwoThreads*' "${memcheck[@]}"
start_each memcheck lowering_gpu_test '*' "${memcheck[@]}"
wait

touch "$work"/{started,verdicts}
started=$(wc -l <"$work/started") passed=$(grep -c ^passed "$work/verdicts" || true)
echo "$passed of $started passed; their output is in $log"
[ "$started" != 0 ] && [ "$passed" = "$started" ]
