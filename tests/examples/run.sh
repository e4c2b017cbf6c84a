#!/bin/bash
# usage: run.sh EXAMPLE WORK_DIR TOOLKIT_DIR
# Runs what build.sh built, on the real GPU. With none, the example's own status 77 ends the script.
set -euo pipefail
example=$1 toolkits=$3
cd "$2"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export ANYSM_TOOLKITS=$toolkits/cuda-13:$toolkits/cuda-12
unset ANYSM_MAX_ARCH ANYSM_LOG

# Takes a setting and a command, and runs it with an empty cache.
with() {
  echo "== $*"
  ANYSM_CACHE_DIR=$(mktemp -d -p "$scratch") env "$@"
}

run_program() {
  local setting
  for setting in ANYSM_MAX_ARCH= ANYSM_MAX_ARCH=sm_50 ANYSM_TOOLKITS=none; do
    with "$setting" "$1"
  done
}

# Takes a pattern, and a command whose output is to match it.
expect_output() { "${@:2}" | tee /dev/stderr | grep -q "$1"; }

# It takes the tool and the package from the kit's wheel, or else from the build.
run_tutorial() {
  export ANYSM_CACHE_DIR=$scratch/cache PYTHONPATH=${PYTHONPATH:-$PWD/../../../site}
  if ! python3 -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
    echo "skipped: no GPU, or no PyTorch"
    exit 77
  fi
  expect_output '^sum: 496' python3 -m anysm run -- out/unchanged
  ANYSM_MAX_ARCH=sm_61 expect_output '^sum: 496' python3 -m anysm run -- out/unchanged
  for origin in compiled cache; do
    expect_output "^1 3 5 7 from: $origin" out/saxpy
    (cd source && ANYSM_CACHE_DIR=$scratch/python \
      expect_output "^.1.0, 3.0, 5.0, 7.0. from: $origin" python3 saxpy.py)
  done
}

run_tracing_jit() { run_program out/tracing_jit; }
run_rust_build() { run_program out/debug/rust_build; }
run_renderer() {
  run_program out/renderer
  with ANYSM_MAX_ARCH= out/renderer source/kernels/red_lacquer.cu
  expect_output 'measured$' with ANYSM_MAX_ARCH= out/renderer --tune "$scratch/shapes.tuning"
}

# Takes a setting, and how many warnings it must give: one a kernel that falls back or is lowered.
compare_with_torch() {
  local printed=$scratch/$1 status=0
  PYTHONPATH=site with "$1" python3 source/compare.py >"$printed" 2>&1 || status=$?
  cat "$printed"
  [ "$status" = 0 ] || return "$status"
  [ "$(grep -cE "^'(linear|scatter)'" "$printed")" = "$2" ]
}

# For a PyTorch from pip. A toolkit that the user names would come first.
finds_pytorchs_nvrtc() {
  unset ANYSM_TOOLKITS CUDA_HOME CUDA_PATH CONDA_PREFIX
  compare_with_torch ANYSM_LOG=debug 0 || return
  [ "$(grep -cE '^compiling .* NVRTC .*-packages/nvidia/' "$scratch/ANYSM_LOG=debug")" = 2 ]
}

# PyTorch is slow to start, so these run at once. The counts are for a GPU of sm_70 or later.
run_torch_wheel() {
  local case job jobs=() status=0
  for case in MAX_ARCH=:0 MAX_ARCH=sm_75:0 MAX_ARCH=sm_61:2 MAX_ARCH=sm_50:2 TOOLKITS=none:0; do
    compare_with_torch "ANYSM_${case%:*}" "${case#*:}" &
    jobs+=($!)
  done
  finds_pytorchs_nvrtc &
  jobs+=($!)
  for job in "${jobs[@]}"; do wait "$job" || status=$?; done
  return "$status"
}

"run_$example"
