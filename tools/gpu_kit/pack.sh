#!/bin/bash
# usage: pack.sh
# Gathers into build-kit/ all that needs a GPU, for run.sh on a machine that has one and need have
# neither a compiler nor a network. Run tools/test.sh and tools/wheel.sh first.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../setup.sh"

kit=$PWD/build-kit
[ -e "$build/tests/CTestTestfile.cmake" ] || fail "the tests are not built; run tools/test.sh first"
[ -e dist ] || fail "there is no wheel; run tools/wheel.sh first"
use_toolkits

# Takes a folder of the kit, and programs to put there.
add() {
  local folder=$kit/$1 file
  shift
  mkdir -p "$folder"
  for file in "$@"; do strip --strip-unneeded -o "$folder/${file##*/}" "$file"; done
}

say "building"
cmake --build "$build" -j "$(nproc)"
ctest --test-dir "$build" -j "$(nproc)" --output-on-failure -R '^examples\..*\.build$|demo\.bundle$'
rm -rf "$kit"
add bin "$build"/bin/{anysm,anysm_bench,gpu_test,lowering_gpu_test}
cp "$build/demo.bundle" dist/anysm-*.whl "$kit"

examples=$build/tests/examples
for example in tracing_jit renderer; do add "examples/$example/out" "$examples/$example/out/$example"; done
add examples/tutorial/out "$examples"/tutorial/out/{saxpy,unchanged}
cp -R "$examples/tutorial/source" "$kit/examples/tutorial"
add examples/rust_build/out/debug "$examples/rust_build/out/debug/rust_build"
cp -R "$examples/renderer/source" "$kit/examples/renderer"
mkdir "$kit/examples/torch_wheel"
cp -R "$examples"/torch_wheel/{source,site} "$kit/examples/torch_wheel"

say "building the consumers against an installed package"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$build" --prefix "$work/prefix" >/dev/null
add lib "$work"/prefix/lib*/libanysm{.so.0,_hooks.so.0,_audit.so}
add lib "$build/lib/libanysm_bench_launches.so"
add lib/anysm "$work"/prefix/lib*/anysm/*.so
cp -R "$work"/prefix/lib*/anysm/python "$kit/lib/anysm"
cmake -S tests/consumers/projects/hooks -B "$work/hooks" -G Ninja --log-level=WARNING \
  "-DCMAKE_PREFIX_PATH=$work/prefix" "-DCMAKE_CUDA_COMPILER=$build/toolkits/cuda-13/bin/nvcc"
cmake --build "$work/hooks"
add consumers/hooks "$work/hooks/unchanged"
for project in c cpp; do
  cmake -S "tests/consumers/projects/$project" -B "$work/$project" -G Ninja --log-level=WARNING \
    "-DCMAKE_PREFIX_PATH=$work/prefix"
  cmake --build "$work/$project"
  add "consumers/$project" "$work/$project"/with_anysm{,_static}
done
add consumers/cpp "$work"/cpp/{loader,libplugin_with_anysm{,_static}.so}
say "${kit#"$PWD/"} has $(du -sh "$kit" | cut -f1)"
