#!/bin/bash
# usage: build.sh EXAMPLE WORK_DIR TOOLKIT_DIR BUILD_DIR
# Builds a copy of an example against an installed anysm, as its README says, and checks what can
# be checked with no GPU. The fake driver runs no kernel, so there each example must get as far as
# its own check, and fail it.
set -euo pipefail
# shellcheck source=tests/support/fail.sh
source "$(dirname "$0")/../support/fail.sh"
example=$1 work=$2 toolkits=$3 build=$4
rm -rf "$work"
mkdir -p "$work"
root=$(realpath "$(dirname "$0")/../..")
cp -R "$root/examples/$example" "$work/source"
cmake --install "$build" --prefix "$work/prefix" >/dev/null
cd "$work"
export CMAKE_PREFIX_PATH=$work/prefix CMAKE_GENERATOR=Ninja
export CFLAGS="-Wall -Wextra -Werror" CXXFLAGS="-Wall -Wextra -Werror"
export ANYSM_CACHE_DIR=$work/cache ANYSM_TOOLKITS=$toolkits/cuda-12
unset ANYSM_MAX_ARCH ANYSM_LOG

# Takes the fake GPU's SM, the exit status to expect and a command, whose output goes to "printed".
on_fake_gpu() {
  local sm=$1 expected=$2 status=0
  shift 2
  LD_LIBRARY_PATH=$FAKE_DRIVER_DIR ANYSM_FAKE_DRIVER="gpu=$sm Fake" "$@" >printed 2>&1 || status=$?
  cat printed
  [ "$status" = "$expected" ] || fail "$* ended with $status"
}

expect_lines() { [ "$(grep -cE "$2" printed)" = "$1" ] || fail "expected $1 of: $2"; }

with_cmake() {
  cmake -S source -B out --log-level=WARNING
  cmake --build out
}

build_tutorial() {
  local file
  for file in source/*; do
    [[ $(<"$root/docs/tutorial.md") == *"$(<"$file")"* ]] || fail "the tutorial differs from $file"
  done
  CUDAToolkit_ROOT=$toolkits/cuda-13 with_cmake
  "$toolkits/cuda-13/bin/nvcc" -gencode arch=compute_120,code=compute_120 source/unchanged.cu \
    "-L$toolkits/cuda-13/lib64" -o out/unchanged
  prefix/bin/anysm check out/unchanged --arch '61;90' | tee printed
  expect_lines 1 'sm_61 .* lowered, under anysm'
  expect_lines 1 'sm_90 .* native, under anysm'
  prefix/bin/anysm warm out/saxpy.anysm --arch '61;75;86;90'
  # The fake driver is not enough for CUDA's runtime, but the kernel is loaded before that starts.
  ANYSM_CACHE_ONLY=1 on_fake_gpu 61 1 out/saxpy
  expect_lines 0 .
}

build_tracing_jit() {
  with_cmake
  on_fake_gpu 50 1 out/tracing_jit
  expect_lines 1 'should be 14$'
  expect_lines 1 '^compiled 4, from the cache 0$'
  on_fake_gpu 50 1 out/tracing_jit
  expect_lines 1 '^compiled 0, from the cache 4$'
}

build_renderer() {
  with_cmake
  on_fake_gpu 75 1 out/renderer
  expect_lines 2 '^(no +linked|yes +lto) +nvJitLink.* block 16 x 8, default'
  expect_lines 1 'the CPU.*WRONG'
  on_fake_gpu 61 1 out/renderer
  expect_lines 2 '^(no|yes) +linked +nvJitLink'
  expect_lines 1 'the CPU.*WRONG'
  ANYSM_TOOLKITS=none ANYSM_CACHE_DIR=$work/other on_fake_gpu 61 1 out/renderer
  expect_lines 2 '^(no|yes) +linked +driver.* block 16 x 8, default'
  expect_lines 1 'the CPU.*WRONG'

  # There a kernel writes one byte, and is the quicker the wider its block is.
  on_fake_gpu '75 Fake;scribble=1;gpu=75' 0 out/renderer --tune shapes.tuning
  cmake -S source -B out "-DRENDERER_TUNING=$PWD/shapes.tuning"
  cmake --build out
  export ANYSM_TOOLKITS=none ANYSM_CACHE_DIR=$work/other
  on_fake_gpu 75 1 out/renderer
  expect_lines 2 'driver.* block 64 x 2, stored'
  on_fake_gpu '61 Another' 1 out/renderer
  expect_lines 2 'driver.* block 64 x 2, nearest'
}

build_torch_wheel() {
  local pip=(python3 -m pip --quiet --disable-pip-version-check)
  # What PyTorch's wheels bring: NVRTC and the runtime's headers, but no libcu++ and no ptxas.
  mkdir -p pytorch/nvidia
  local wheels=("$toolkits"/cuda-12/nvidia/{cuda_nvrtc,cuda_runtime,nvjitlink} pytorch/nvidia)
  cp -R --link "${wheels[@]}" 2>/dev/null || cp -R "${wheels[@]}"
  export ANYSM_TOOLKITS=$work/pytorch PIP_ROOT_USER_ACTION=ignore
  export PYTHONPATH=$build/site:$toolkits/python-tests
  "${pip[@]}" wheel --no-deps --no-build-isolation -w out ./source
  local wheel=(out/*)
  [[ ${wheel[*]} == out/tiny_layers-0.1.0-py3-none-any.whl ]] || fail "${wheel[*]}"
  "${pip[@]}" install --no-deps --target site "${wheel[@]}"
  ANYSM_TOOLKITS=none python3 -m anysm check site/tiny_layers/*.anysm --arch '50;61;75;90'
  mkdir site/anysm
  cp "$build"/site/anysm/*.{py,so} site/anysm

  local launch='import anysm
anysm.load("site/tiny_layers/linear.anysm")["linear_relu"](*[None] * 4, 16, 16, threads=32)
anysm.load("site/tiny_layers/scatter.anysm")["scatter_add"](*[None] * 3, 1, 1, 1, threads=1)'
  export PYTHONPATH=site
  on_fake_gpu 75 0 python3 -c "$launch"
  expect_lines 0 . # a source that did not compile would give a warning
  ANYSM_TOOLKITS=none on_fake_gpu 50 0 python3 -c "$launch"
  expect_lines 1 "'portable' runs"
  expect_lines 1 'stand in for.*match'
  expect_lines 2 .
}

build_rust_build() {
  PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name anysm.pc)") RUSTFLAGS=-Dwarnings \
    cargo build --offline --locked --manifest-path source/Cargo.toml --target-dir out
  out/debug/rust_build --package >histogram.anysm
  prefix/bin/anysm check histogram.anysm --arch sm_61,sm_86 --json | tee printed
  [ "$(grep -oP '"verdict": *"\K\w+' printed | xargs)" = "lowered native" ] || fail "the verdicts"
  on_fake_gpu 86 1 out/debug/rust_build
  expect_lines 1 'counts differ'
}

"build_$example"
