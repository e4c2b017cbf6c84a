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

run_tracing_jit() { run_program out/tracing_jit; }
run_rust_build() { run_program out/debug/rust_build; }
run_renderer() {
  run_program out/renderer
  with ANYSM_MAX_ARCH= out/renderer source/kernels/red_lacquer.cu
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
