#!/bin/bash
# usage: order_hit_path.sh
# Writes tools/cmake/hit_path.ld anew, from the functions that three cache hits run on the fake
# driver: one of source, one of a kernel that is cut from PTX, and one of source under another PATH.
# Run tools/test.sh first.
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
int main(int count, char** words) {
  const anysm_package package = words[1][0] == 's' ? kernels_source : kernels_cut;
  const anysm_parameter parameters[] = {{8, 8}, {8, 8}, {4, 4}};
  const anysm_launch launch = {sizeof launch, {1, 1, 1}, {1, 1, 1}};
  void* nothing = 0;
  void* arguments[] = {&nothing, &nothing, &nothing};
  const anysm_runtime_options options = {sizeof options};
  anysm_runtime* runtime;
  anysm_module* module;
  anysm_kernel* kernel;
  return anysm_runtime_create(&options, &runtime) || anysm_module_load_package(runtime, package, &module) ||
         anysm_module_kernel(module, "k", parameters, 3, &kernel) ||
         anysm_kernel_launch(kernel, &launch, arguments);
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
for call in runtime_create module_load_package module_kernel kernel_launch; do
  collect+=("--toggle-collect=anysm_$call")
done
for kind in source cut source_elsewhere; do
  if [ "$kind" = source_elsewhere ]; then PATH=$PATH:$work; fi
  for _ in fill hit; do # both under Valgrind, or its variables would make the hit search for compilers
    valgrind -q --tool=callgrind --demangle=no --compress-strings=no "${collect[@]}" \
      --callgrind-out-file="$work/calls" "$work/host" "$kind"
  done
  awk '/^ob=/ { ours = /libanysm\.so/ } ours && /^fn=(_Z|XXH|anysm_)/ { print substr($0, 4) }' "$work/calls" |
    sed "s/[.'].*//" | sort -u >"$work/$kind.functions"
done
sort -u "$work"/*.functions >"$work/hot"

# Their tables, and their strings that lie with another function because it used them first.
find "$build"/src/CMakeFiles/anysm_*_objects.dir -name '*.o' -exec objdump -tr {} + | awk -v list="$work/hot" '
  function owner(section) { sub(/^\[?\.[a-z]+\./, "", section); sub(/[].].*/, "", section); return section }
  BEGIN { while (getline name <list) hot[name] = 1 }
  / file format / { split("", home); is_hot = 0 }
  /^RELOCATION RECORDS/ { is_hot = owner($4) in hot }
  /\t/ && match($0, /\.rodata\._Z[^\t]*/) { home[$NF] = owner(substr($0, RSTART, RLENGTH)) }
  is_hot { sub(/[-+]0x.*/, "", $3); if ($3 in home && !(home[$3] in hot) && home[$3] !~ /^_ZTS/) print home[$3] }
' >"$work/data"

# Aliases of constructors and destructors, and clones, differ in a digit or a suffix.
patterns() { cut -c -160 | sed -E "s/([CD])[12]([EI])/\1?\2/g; s/.*/  *($1.&*)/" | LC_ALL=C sort -u; }
{
  echo '  HIDDEN(hit_path_begin = .); /* base::prefetch_hit_path() takes what every hit runs */'
  patterns .text <"$work/source.functions"
  echo '  *(.rodata.cst* .rodata.*XXH3_kSecret)'
  echo '  *anysm_cache_objects*(.rodata*.str1.*) /* for those that tables point to */'
  cat "$work"/{hot,data} | patterns .rodata
  echo '  HIDDEN(hit_path_end = .);'
  echo '  *crtbeginS.o(.text) /* the loader runs this, and its page fault maps the neighbours too */'
  echo '  *(.text.anysm_* .rodata.anysm_*) *libc_nonshared.a:*(.text)'
  comm -13 "$work"/{source.functions,hot} | patterns .text
} | write_script
