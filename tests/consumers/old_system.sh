#!/bin/bash
# usage: old_system.sh ARCHIVE WHEEL PORTABLE_DIR TOOLKIT_DIR
# Uses the release archive and the wheel with the loader and the C library of glibc 2.28, and with
# no libstdc++ to be found. PORTABLE_DIR has the compiler and the Python of tools/wheel.sh.
set -euo pipefail
# shellcheck source=tests/support/fail.sh
source "$(dirname "$0")/../support/fail.sh"
archive=$1 wheel=$2 portable=$3 toolkits=$4
projects=$(realpath "$(dirname "$0")/projects")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset "${!ANYSM_@}" PYTHONPATH LD_LIBRARY_PATH
export ANYSM_CACHE_DIR=$work/cache ANYSM_TOOLKITS=$toolkits/cuda-12
mkdir prefix support
tar xf "$archive" -C prefix --strip-components=1
cp "$portable/lib/libgcc_s.so.1" support

glibc=$portable/x86_64-conda-linux-gnu/sysroot/lib64
on_old_system() {
  "$glibc/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$glibc:$work/support:$work/prefix/lib" "$@"
}

echo '#include <string>
int main(int, char** words) { return std::stoi(words[1]); }' | c++ -x c++ - -o of_today
if on_old_system ./of_today 0 2>/dev/null; then fail "the old loader finds this system's libraries"; fi

for library in prefix/lib/{,anysm/}*.so; do
  if [[ $library == *-i686.so ]]; then continue; fi # for 32-bit children; it needs no library
  listed=$(on_old_system --list "$work/$library" 2>&1) || fail "$library: $listed"
  if [[ $listed == *"not found"* || $listed == *libstdc++* ]]; then fail "$library: $listed"; fi
done

on_old_system prefix/bin/anysm embed "$projects/kernels/answer.cu" -DBASE=10 --cubin 61 \
  -I "$projects/kernels/include" --kernel 'answer<4, int>' --source answer.c --header answer.h
"$portable/bin/x86_64-conda-linux-gnu-gcc" "$projects/c/main.c" answer.c -I. -I prefix/include \
  -L prefix/lib -lanysm -ldl -Wl,-rpath-link,support -o program
on_old_system ./program | grep -x -e 'no GPU' -e 'answer 42'
[ -s prefix/share/doc/anysm/licenses/zstd/copyright ] || fail "a licence is missing"

"$portable/bin/python" -m zipfile -e "$wheel" site
PYTHONPATH=site on_old_system "$portable/bin/python" -c '
import os
import anysm
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
open("k.cu", "w").write("__global__ void k(int* p) { *p = 1; }")
assert anysm.compile("k.cu", arch=61).startswith(b"\x7fELF")
assert "libstdc++" not in open("/proc/self/maps").read()'
