#!/bin/bash
# usage: order_hit_path.sh COMMAND...
# Adds to tools/cmake/hit_path.ld what it lacks. COMMAND must launch embedded kernels, one from source
# and one from a PTX module of several, through an optimised libanysm.so. It needs valgrind.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Valgrind gives no name to a function that the script has already moved, so those must be kept.
script=$(dirname "$0")/../cmake/hit_path.ld
grep -E '\.text\.(_Z|XXH)' "$script" >"$work/listed" || true

collect=()
for call in runtime_create 'spec_*' module_load module_kernel kernel_launch; do
  collect+=("--toggle-collect=anysm_$call")
done
for _ in fill hit; do
  rm -f "$work"/calls.*
  ANYSM_CACHE_DIR=$work/cache valgrind -q --tool=callgrind --trace-children=yes \
    --trace-children-skip='*ptxas*' --demangle=no --compress-strings=no "${collect[@]}" \
    --callgrind-out-file="$work/calls.%p" "$@"
done

{
  echo "/* The functions that a cache hit runs, side by side: that saves a first launch 15 page faults."
  echo "   A name that has gone costs nothing. Written by tools/bench/order_hit_path.sh. */"
  echo "SECTIONS { .text.hot : {"
  echo "  *(.text.anysm_*)"
  # Aliases of constructors and destructors, and clones, differ in a digit or a suffix.
  awk '/^ob=/ { ours = /libanysm\.so/ } ours && /^fn=(_Z|XXH)/ { print substr($0, 4, 88) }' \
    "$work"/calls.* | sed -E "s/[.'].*//; s/([CD])[12]([EI])/\1?\2/g; s/.*/  *(.text.&*)/" |
    LC_ALL=C sort -u - "$work/listed"
  echo "} } INSERT BEFORE .text;"
} >"$script"
