#!/bin/bash
# usage: run.sh TEST SOURCE_DIR BUILD_DIR NATIVE_BUILD_DIR
# Uses a cross build as its users would, and compares it with the build for this machine.
set -euo pipefail
# shellcheck source=tests/support/fail.sh
source "$(dirname "$0")/../support/fail.sh"
test=$1 source=$2 build=$3 native=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset "${!ANYSM_@}"
export LC_ALL=C.UTF-8 ANYSM_CACHE_DIR=cache
if [ -e "$build/bin/anysm.exe" ]; then
  platform=windows-x64 exe=.exe driver_path=WINEPATH
else
  platform=linux-aarch64 exe='' driver_path=LD_LIBRARY_PATH
fi
export ANYSM_TOOLKITS=$build/toolkits/cuda-12

theirs() { "$build/run" "$build/bin/anysm$exe" "$@"; }
ours() { ANYSM_TOOLKITS=$native/toolkits/cuda-12 "$native/bin/anysm" "$@"; }
on_fake_gpu() { env "$driver_path=$build/lib/fake_driver" "$build/run" "$@"; }

# Takes a pattern, and a command that is to print it.
expect() {
  local pattern=$1 printed
  shift
  printed=$("$@" 2>&1) || true
  [[ $printed =~ $pattern ]] || fail "$* printed: $printed"
}

echo 'extern "C" __global__ void k(float* y, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += __shfl_xor_sync(~0u, 2 * x[i], 1);
}' >plain.cu
# Each of the three platforms gives this another value.
echo 'extern "C" __global__ void k(long* x) { *x = sizeof(long) + (char(255) < 0); }' >layout.cu
hit='"origin": *"(cache|remote)"' miss='"origin": *"compiled"'

install_and_move() {
  cmake --install "$build" --prefix first >/dev/null
  prefix="$work/moved prefix"
  mv first "$prefix"
}

# Takes a project of tests/consumers, and options for CMake.
build_consumer() {
  local project=$1
  shift
  install_and_move
  cp -R "$source/tests/consumers/projects" "my projects"
  cmake -S "my projects/$project" -B out -G Ninja --log-level=WARNING \
    --toolchain "$build/toolchain.cmake" "-DCMAKE_PREFIX_PATH=$prefix" "$@"
  cmake --build out
  if [ "$exe" ]; then cp "$prefix/bin/anysm.dll" out; fi
}

test_same_cubin() {
  for input in plain.cu "$source/tests/cases/sum_squares_isa90.ptx"; do
    ANYSM_CACHE_DIR=none ours compile "$input" --arch 61 -o ours.cubin
    ANYSM_CACHE_DIR=none theirs compile "$input" --arch 61 -o theirs.cubin
    cmp ours.cubin theirs.cubin
  done
}

test_own_layout() {
  local ptx=$source/tests/cases/sum_squares_sm61.ptx
  ours warm layout.cu "$ptx" --arch 86
  expect "$hit" ours compile layout.cu --arch 86 -o ours.cubin --json
  ours cache export ours.bundle
  rm -r cache
  theirs cache import ours.bundle
  ANYSM_TOOLKITS=none expect "$hit" theirs compile "$ptx" --arch 86 -o ptx.cubin --json
  ANYSM_TOOLKITS=none expect no_compiler theirs compile layout.cu --arch 86 -o theirs.cubin --json
  expect "$miss" theirs compile layout.cu --arch 86 -o theirs.cubin --json
  if cmp -s ours.cubin theirs.cubin; then fail "the platforms have the same layout"; fi
  expect "$hit" theirs compile layout.cu --arch 86 -o again.cubin --json
  cmp theirs.cubin again.cubin
  expect "$hit" ours compile layout.cu --arch 86 -o again.cubin --json
  cmp ours.cubin again.cubin
}

test_foreign_package() {
  export ANYSM_CACHE_DIR=none
  ours embed layout.cu --cubin 86 -o ours.anysm
  theirs embed layout.cu --cubin 86 -o theirs.anysm
  for tool in ours theirs; do
    $tool compile layout.cu --arch 86 -o right.cubin
    for package in ours theirs; do
      $tool compile $package.anysm --arch 86 -o got.cubin
      cmp right.cubin got.cubin
    done
  done
  export ANYSM_TOOLKITS=none
  theirs compile theirs.anysm --arch 86 -o got.cubin
  expect "compiled for linux-x86_64.*$platform" theirs compile ours.anysm --arch 86 -o got.cubin
}

test_c_consumer() {
  build_consumer c
  for program in out/with_anysm{,_static}"$exe"; do
    expect '^no GPU' "$build/run" "$program"
    expect '^kernel loaded' on_fake_gpu "$program"
    ANYSM_TOOLKITS=none ANYSM_CACHE_DIR=none expect '^kernel loaded' on_fake_gpu "$program"
  done
  [ -s "$prefix/share/doc/anysm/licenses/zstd/copyright" ] || fail "a licence is missing"
}

# This machine's tool embeds, so the program can use only the source.
test_host_tool() {
  ANYSM_TOOLKITS=$native/toolkits/cuda-12 build_consumer c \
    "-DANYSM_HOST_TOOL=$native/bin/anysm"
  ANYSM_TOOLKITS=none expect 'compiled for linux-x86_64' on_fake_gpu "out/with_anysm$exe"
  expect '^kernel loaded' on_fake_gpu "out/with_anysm$exe"
}

test_cpp_consumer() {
  build_consumer cpp "-DOTHER_SPDLOG=$build/libraries/include"
  for library in anysm anysm_static; do
    ANYSM_LOG=debug expect 'host still logs its own way.*kernel loaded' on_fake_gpu out/with_$library.exe
    on_fake_gpu out/loader.exe out/libplugin_with_$library.dll >printed
    [ "$(grep -c '^kernel loaded' printed)" = 4 ] || fail "the plugin printed: $(cat printed)"
  done
}

test_exports() {
  x86_64-w64-mingw32-objdump -p "$build/bin/anysm.dll" >dll
  diff <(grep -oP '^ANYSM_API[^(]*\K\banysm_\w+(?=\()' "$source/include/anysm/anysm.h" | sort) \
    <(grep -oP '^\t\[ *\d+\] \K[^+ ]+$' dll | sort)
  if grep 'DLL Name' dll | grep -viE ' (bcrypt|kernel32|msvcrt|ntdll|shell32)\.dll'; then
    fail "it needs more than Windows"
  fi
  # What windows.h defines for a program that has not asked it not to.
  printf '%s\n' '#include <windows.h>' '#include <anysm/anysm.hpp>' >host.cpp
  if grep -nE '\b(min|max)\(' "$source"/include/anysm/*; then fail "windows.h has such a macro"; fi
  x86_64-w64-mingw32-g++-posix -std=c++17 -Wall -Wextra -Wpedantic -Werror -fsyntax-only \
    -I "$source/include" host.cpp
  clang --target=x86_64-pc-windows-msvc -ffreestanding -Wall -Wextra -Wpedantic -Werror \
    -fsyntax-only -I "$source/include" "$source/include/anysm/anysm.h"
  expect 'only on Linux' theirs run cmd
}

test_any_language() {
  local odd='Größe 大小'
  mkdir -p "$odd"/{include,toolkit,temp}
  cp -R --link "$build/toolkits/cuda-12/nvidia" "$odd/toolkit" 2>/dev/null ||
    cp -R "$build/toolkits/cuda-12/nvidia" "$odd/toolkit"
  printf '#pragma once\r\nconstexpr int kScale = 2;\r\n' >"$odd/include/größe.h"
  printf '%s\n' '#include <cuda_fp16.h>' '#include <größe.h>' '#include "include/größe.h"' \
    'extern "C" __global__ void k(__half* x) { *x = __int2half_rn(kScale); }' >"$odd/核.cu"
  ANYSM_CACHE_DIR=none ours compile "$odd/核.cu" -I "$odd/include" --arch 86 -o ours.cubin
  local folder="Z:${work//\//\\}\\$odd"
  export ANYSM_TOOLKITS="C:\\absent;$folder\\toolkit" ANYSM_CACHE_DIR="$folder\\缓存"
  cd "$odd"
  # Wine sets TMP itself.
  # shellcheck disable=SC2317 # expect calls it
  theirs() { "$build/run" cmd /c "set TMP=$folder\\temp&& Z:$build/bin/anysm.exe" "$@"; }
  expect "$miss" theirs compile 核.cu -I include --arch 86 -o 核.cubin --json
  cmp ../ours.cubin 核.cubin
  expect "$hit" theirs compile 核.cu -I include --arch 86 -o 核.cubin --json
  expect 'ptxas 12' theirs compile "$source/tests/cases/sum_squares_sm61.ptx" --arch 86 -o 核.cubin
  expect "'无.cu'" theirs compile 无.cu --arch 86 -o 核.cubin
  [[ -d 缓存 && -d temp/anysm ]] || fail "the cache or the compiler's program is elsewhere"
}

test_remote() {
  local port
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  timeout 300 python3 "$source/tests/support/test_store.py" "$port" >/dev/null 2>&1 &
  # shellcheck disable=SC2064 # the number is wanted now
  trap "kill $!; rm -rf '$work'" EXIT
  until (: </dev/tcp/127.0.0.1/"$port") 2>/dev/null; do kill -0 $! && sleep 0.1; done
  export ANYSM_CACHE_DIR=none ANYSM_REMOTE=s3://bucket ANYSM_REMOTE_WRITE=1 ANYSM_REMOTE_TIMEOUT=60 \
    ANYSM_S3_ENDPOINT=http://127.0.0.1:$port ANYSM_S3_REGION=eu-north-1 ANYSM_S3_ACCESS_KEY=id \
    ANYSM_S3_SECRET_KEY=secret
  expect 'libcurl.dll cannot be loaded' theirs compile layout.cu --arch 86 -o theirs.cubin
  export WINEPATH=$build/conda/Library/bin\;$build/conda
  ours warm layout.cu --arch 86
  expect "$miss" theirs compile layout.cu --arch 86 -o theirs.cubin --json
  ANYSM_TOOLKITS=none expect "$hit" theirs compile layout.cu --arch 86 -o again.cubin --json
  cmp theirs.cubin again.cubin
}

test_archive() {
  python3 -m zipfile -c built.whl "$source/tests/formats/built/library.elf"
  ours check built.whl --arch 86 --no-toolkit >expected
  theirs check built.whl --arch 86 --no-toolkit >printed
  diff expected printed
}

test_python() {
  mkdir site
  python3 -m zipfile -e "$build"/dist/anysm-*-cp310-abi3-win_amd64.whl site
  ln -s "$build/toolkits/cuda-12/nvidia" site # as the extra anysm[cu12] would install them
  unset ANYSM_TOOLKITS
  export PYTHONPATH=Z:$work/site
  ours compile plain.cu --arch 61 -o ours.cubin
  expect '^all is well' on_fake_gpu "$build/conda/python.exe" -c '
import anysm
assert anysm.compile("plain.cu", arch=61) == open("ours.cubin", "rb").read()
assert [row.confirmed_by for row in anysm.check("plain.cu", arch="61")] == ["NVRTC 12.9"]
kernel = anysm.load_source("__global__ void k(long n) {}")["k"]
kernel(2**31 - 1, threads=1)
try:
    kernel(2**31, threads=1)
except anysm.Error:
    print("all is well")' < <(:)
  expect '^anysm [0-9]' "$build/run" "$build/conda/python.exe" -m anysm --version < <(:)
}

# With Debian's Rust, whose standard library for Windows is a package.
test_rust() {
  install_and_move
  cp -R "$source/examples/rust_build" example
  ANYSM_DIR=$prefix RUSTC=/usr/bin/rustc RUSTFLAGS=-Dwarnings CARGO_HOME=$work/cargo \
    CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$build/run /usr/bin/cargo build --offline --locked \
    --target x86_64-pc-windows-gnu --manifest-path example/Cargo.toml --target-dir out
  cp "$prefix/bin/anysm.dll" out/x86_64-pc-windows-gnu/debug/rust_build.exe .
  "$build/run" rust_build.exe --package >histogram.anysm
  ANYSM_TOOLKITS=none expect 'lowered.*native' theirs check histogram.anysm --arch sm_61,sm_86
  # The fake driver runs no kernel.
  ANYSM_FAKE_DRIVER='gpu=61 Fake' expect 'counts differ' on_fake_gpu rust_build.exe
}

"test_$test"
