#!/bin/bash
# usage: demo.sh bundle|cold_and_warm|lowered|from_bundle BUILD_DIR TOOLKIT_DIR
# Runs the demo on the real GPU, where it checks its own picture; with none, the status is 77.
# `bundle` needs no GPU, and warms what `from_bundle` runs.
# shellcheck source=tests/gpu/set_up.sh
source "$(dirname "$0")/set_up.sh"
fleet=$all_cases/fleet.csv

need_gpu() {
  "$anysm" doctor --json >doctor.json || true
  if python3 -c 'import json, sys; sys.exit(bool(json.load(sys.stdin)["gpus"]))' <doctor.json; then
    echo "skipped: no GPU"
    exit 77
  fi
}

# Takes the picture's name, and leaves the demo's JSON in "printed".
demo() { "$anysm" demo --json -o "$1" | tee printed; }
expect() {
  local found
  found=$(grep -oP "\"$1\": *\"?\\K[\\w-]+" printed | xargs)
  [[ $found =~ ^($2)$ ]] || fail "$1 is '$found', not '$2'"
}

test_bundle() {
  "$anysm" warm "$build"/demo_{trace,develop}.anysm --fleet "$fleet"
  "$anysm" cache export "$build/demo.bundle"
}

test_cold_and_warm() {
  need_gpu
  LD_DEBUG=files LD_DEBUG_OUTPUT=cold demo cold.png
  expect origin 'compiled compiled'
  grep -q libnvrtc cold.[0-9]* || fail "the loader's log does not show the compiler"
  LD_DEBUG=files LD_DEBUG_OUTPUT=warm demo warm.png
  expect origin 'cache cache'
  expect compiles 0
  if grep -E 'libnvrtc|libnvJitLink|ptxas' warm.[0-9]*; then fail "a hit loaded a compiler"; fi
  cmp cold.png warm.png
}

test_lowered() {
  need_gpu
  demo native.png
  ANYSM_MAX_ARCH=sm_50 demo lowered.png
  expect verdict '\w+ lowered'
  cmp native.png lowered.png
  ANYSM_MAX_ARCH=sm_50 ANYSM_TOOLKITS=none ANYSM_CACHE_DIR=none demo bare.png
  expect input 'ptx ptx'
  cmp native.png bare.png
}

# For a GPU that the fleet has, with that row's driver or a later one.
test_from_bundle() {
  need_gpu
  "$anysm" cache import "$build/demo.bundle" --dir image --share
  ANYSM_TOOLKITS=none ANYSM_CACHE_ONLY=1 ANYSM_CACHE_DIR=none ANYSM_CACHE_READ_ONLY=$work/image \
    demo warmed.png
  expect origin 'read-only read-only'
  expect compiles 0
}

"test_$test"
