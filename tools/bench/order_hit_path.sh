#!/bin/bash
# usage: order_hit_path.sh
# Writes tools/cmake/hit_path.ld anew, from the functions that two cache hits run on the fake driver:
# one of source, and one of a kernel that is cut from PTX. Run tools/test.sh first.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../setup.sh"

need_packages valgrind:valgrind
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
script=tools/cmake/hit_path.ld

# Valgrind gives no name to a function that the script has moved, so link without its list.
write_script() {
  {
    echo "/* The functions that a cache hit runs and their strings, side by side, to save page faults."
    echo "   Written by tools/bench/order_hit_path.sh. */"
    echo "SECTIONS { .text.hot : {"
    cat
    echo "} } INSERT BEFORE .text;"
  } >"$script"
  cmake --build "$build" --target anysm anysm_cli anysm_fake_driver
}
cp "$script" "$work/before"
trap 'cp "$work/before" "$script"' ERR
write_script <<<'  *(.text.nothing)'

cat >"$work/host.c" <<'C'
#include <anysm/anysm.h>
#include "cut.h"
#include "source.h"
int main(void) {
  const anysm_package packages[] = {kernels_source, kernels_cut};
  const anysm_parameter parameters[] = {{8, 8}, {8, 8}, {4, 4}};
  const anysm_launch launch = {sizeof launch, {1, 1, 1}, {1, 1, 1}};
  void* nothing = 0;
  void* arguments[] = {&nothing, &nothing, &nothing};
  const anysm_runtime_options options = {sizeof options};
  anysm_runtime* runtime;
  anysm_spec* spec;
  anysm_module* module;
  anysm_kernel* kernel;
  for (int i = 0; i < 2; ++i) {
    if (anysm_runtime_create(&options, &runtime) || anysm_spec_create("", &spec) ||
        anysm_spec_add_package(spec, packages[i]) || anysm_module_load(runtime, spec, &module) ||
        anysm_module_kernel(module, "k", parameters, 3, &kernel) ||
        anysm_kernel_launch(kernel, &launch, arguments)) return 1;
    anysm_spec_destroy(spec);
  }
}
C
unset "${!ANYSM_@}" # a hit with no settings runs the most
export CUDA_HOME=$build/toolkits/cuda-13 ANYSM_CACHE_DIR=$work/cache
export LD_LIBRARY_PATH=$build/lib:$build/lib/fake_driver
echo 'extern "C" __global__ void k(int*, int*, int) {} __global__ void other() {}' >"$work/source.cu"
"$build/bin/anysm" lower "$work/source.cu" --arch 75 -o "$work/cut.ptx"
for file in source.cu cut.ptx; do
  "$build/bin/anysm" embed "$work/$file" --source "$work/${file%.*}.c" --header "$work/${file%.*}.h"
done
cc "$work"/{host,source,cut}.c -I include -L "$build/lib" -lanysm -o "$work/host"

collect=()
for call in runtime_create 'spec_*' module_load module_kernel kernel_launch; do
  collect+=("--toggle-collect=anysm_$call")
done
for _ in fill hit; do # both under Valgrind, or its variables would make the hit search for compilers
  valgrind -q --tool=callgrind --demangle=no --compress-strings=no "${collect[@]}" \
    --callgrind-out-file="$work/calls" "$work/host"
done

# Aliases of constructors and destructors, and clones, differ in a digit or a suffix.
awk '/^ob=/ { ours = /libanysm\.so/ } ours && /^fn=(_Z|XXH)/ { print substr($0, 4, 160) }' "$work/calls" |
  sed -E "s/[.'].*//; s/([CD])[12]([EI])/\1?\2/g; s/.*/  *(.text.&* .rodata.&*)/" | LC_ALL=C sort -u >"$work/names"
printf '  %s\n' '*(.text.anysm_* .rodata.anysm_*) *libc_nonshared.a:*(.text)' \
  '*(.rodata.cst* .rodata.*XXH3_kSecret .rodata._ZN5anysm4arch*L[0-9]*k*)' | cat - "$work/names" | write_script
