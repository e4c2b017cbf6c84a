#!/bin/bash
# usage: programs.sh TEST BUILD_DIR TOOLKIT_DIR
# Builds a program of tests/cases/programs with PTX that is too new for Hopper, or that is treated
# so, and runs it under the hooks on the real GPU; with none, the status is 77.
# shellcheck source=tests/gpu/set_up.sh
source "$(dirname "$0")/set_up.sh"
cases=$all_cases/programs

if ! "$anysm" check --arch native "$cases/../sum_squares_sm61.ptx" >/dev/null 2>&1; then
  echo "skipped: no GPU"
  exit 77
fi

# Takes the SM of the PTX, and nvcc's other arguments.
nvcc_for() {
  "$toolkits/cuda-13/bin/nvcc" -gencode "arch=compute_$1,code=compute_$1" -o program \
    "-L$toolkits/cuda-13/lib64" -Xlinker "-rpath,$toolkits/cuda-13/lib64" "${@:2}"
}

# Takes the number of lines that must start with "ok", and a command.
expect_ok() {
  "$anysm" run --report -- "${@:2}" 2>&1 | tee printed
  [ "$(grep -c '^ok ' printed)" = "$1" ] || fail "not all passed"
  if grep 'left to the driver' printed; then fail "it did not go through anysm"; fi
  grep -q ': PTX for sm_' printed || fail "it did not go through anysm"
}

# Takes words that the program must print, and a command.
expect_words() {
  local word
  "${@:2}" 2>&1 | tee printed || true
  for word in $1; do grep -qw -- "$word" printed || fail "it did not print $word"; done
}

test_features() {
  nvcc_for 120 "$cases/features.cu"
  if ./program plain; then fail "it runs alone"; fi
  expect_ok 12 ./program
  grep -q 'ptxVersion 120' printed || fail "it sees the lowered PTX's version"
  CUDA_MODULE_LOADING=EAGER expect_ok 12 ./program
  ANYSM_MAX_ARCH=sm_61 expect_ok 12 ./program # one part needs 100 KB
  ANYSM_TOOLKITS=none ANYSM_CACHE_DIR=none expect_ok 12 ./program
}

test_warmed() {
  nvcc_for 120 -cudart shared -DNO_MANAGED "$cases/features.cu"
  "$anysm" warm program --arch native
  ANYSM_TOOLKITS=none ANYSM_CACHE_ONLY=1 expect_ok 12 ./program
  if grep 'built in' printed; then fail "it compiled"; fi
}

test_cub() {
  nvcc_for 120 "$cases/cub_dispatch.cu"
  expect_ok 3 ./program
  CUDA_MODULE_LOADING=EAGER expect_ok 3 ./program
}

test_algorithms() {
  local sm
  nvcc_for "${test##*_}" "$cases/algorithms.cu"
  for sm in 86 75 61 50; do ANYSM_MAX_ARCH=sm_$sm expect_ok 16 ./program; done
}

test_rdc() {
  nvcc_for 90 -rdc=true "$cases"/rdc_{a,b}.cu
  export ANYSM_MAX_ARCH=sm_61
  ANYSM_TOOLKITS=none ANYSM_CACHE_DIR=none expect_ok 1 ./program
  "$anysm" warm program --arch native
  ANYSM_CACHE_ONLY=1 expect_ok 1 ./program
}

test_driver_api() {
  nvcc_for 120 -ptx "$cases/features.cu"
  mv program features.ptx
  nvcc_for 120 "$cases/driver_api.c" "-L$toolkits/cuda-13/lib64/stubs" -lcuda
  expect_ok 5 ./program features.ptx
  [ "$(grep -c ' 14 kernels$' printed)" = 5 ] || fail "the pieces show"
}

test_python() {
  if ! python3 -c 'import torch' 2>/dev/null; then
    echo "skipped: no PyTorch"
    exit 77
  fi
  nvcc_for 120 -shared -Xcompiler -fPIC "$cases/extension.cu"
  expect_ok 1 python3 -c '
import ctypes, torch
x = torch.ones(64, 64, device="cuda")
y = x @ x
assert ctypes.CDLL("./program").run_triple(ctypes.c_void_p(y.data_ptr()), y.numel()) == 0
assert y.sum().item() == 3 * 64**3
print("ok extension")'
}

test_gate() {
  local runtime
  for runtime in static shared; do
    nvcc_for 120 -cudart "$runtime" "$cases/gate.cu" -ldl
    expect_words 'told=120 sum=1024 may_have_80_kb=1' "$anysm" run ./program
    ANYSM_MAX_ARCH=sm_75 expect_words 'told=120 sum=1024 shared_kb=64 may_have_80_kb=1' \
      "$anysm" run ./program
    nvcc_for 75 -cudart "$runtime" "$cases/gate.cu" -ldl
    ANYSM_MAX_ARCH=sm_75 expect_words 'told=75 sum=1024' "$anysm" run ./program
  done
}

test_refusals() {
  local runtime
  "$toolkits/cuda-13/bin/nvcc" -c -DOTHER -gencode arch=compute_90,code=sm_90 "$cases/gate.cu"
  for runtime in static shared; do
    nvcc_for 120 -cudart "$runtime" "$cases/gate.cu" gate.o -ldl
    expect_words 'told=90 sum=0 cannot' "$anysm" run ./program
    if grep -w error=0 printed; then fail "the launch did not fail"; fi
    nvcc_for 120 -cudart "$runtime" -DSILENT "$cases/gate.cu" gate.o -ldl
    expect_words 'error=0 sum=1024' "$anysm" run ./program
  done
  nvcc_for 100 "$cases/refused.cu"
  expect_words 'ok' "$anysm" run ./program
  CUDA_MODULE_LOADING=EAGER expect_words 'ok' "$anysm" run ./program
}

test_big_shared() {
  local sm
  nvcc_for 80 "$cases/big_shared.cu"
  for sm in 61 70 75 86; do ANYSM_MAX_ARCH=sm_$sm "$anysm" run ./program; done
  "$anysm" run ./program 300
  nvcc_for 90 -gencode arch=compute_90,code=sm_90 -cudart shared -default-stream per-thread \
    "$cases/big_shared.cu"
  "$anysm" run ./program 300
}

# Takes a program of the cases and its options. It must pass on the same caches without anysm too.
with_and_without_anysm() {
  local caches
  if ! python3 -c 'import triton' 2>/dev/null; then
    echo "skipped: no Triton"
    exit 77
  fi
  caches=$(mktemp -d -p "$PWD")
  export TRITON_CACHE_DIR=$caches/triton TORCHINDUCTOR_CACHE_DIR=$caches/inductor
  ANYSM_MAX_ARCH=sm_${test##*_} "$anysm" run python3 "$cases/$1" "${@:2}" "${only_under_anysm[@]}"
  python3 "$cases/$1" "${@:2}"
}

test_triton() {
  local only_under_anysm=(--expect-sm 80)
  with_and_without_anysm triton_kernels.py
  with_and_without_anysm triton_kernels.py --big
}

test_compiled() {
  local only_under_anysm=()
  with_and_without_anysm torch_compile.py --bf16 --gemm
}

test_flex() {
  local only_under_anysm=()
  with_and_without_anysm torch_compile.py --flex
  [ "$test" != flex_61 ] || ANYSM_MAX_ARCH=sm_61 expect_words 'too old' \
    "$anysm" run --present none python3 "$cases/torch_compile.py"
}

test_dependent_launch() {
  nvcc_for 90 "$cases/overlap.cu"
  ANYSM_MAX_ARCH=sm_80 expect_ok 1 ./program
}

test_package() {
  local torch
  if ! torch=$(python3 -c 'import torch; print(torch.__path__[0])' 2>/dev/null); then
    echo "skipped: no PyTorch"
    exit 77
  fi
  nvcc_for 120 -shared -Xcompiler -fPIC -cudart shared -DLIBRARY -DTORCH "$cases/gate.cu" \
    "-L$torch/lib" -ltorch_cuda
  cp -R "$cases/gated" .
  mkdir gated_libraries gated-1.0.dist-info
  mv program gated_libraries/gate_120.so
  printf '%s,,\n' gated/__init__.py gated_libraries/gate_120.so >gated-1.0.dist-info/RECORD
  expect_words 'told=120 sum=1024 torch=90' "$anysm" run python3 -c '
import gated, torch
gated.run()
print("torch=%d%d" % torch.cuda.get_device_capability())'
}

"test_${test%_[0-9]*}"
