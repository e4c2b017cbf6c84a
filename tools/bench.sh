#!/bin/bash
# Builds the benchmark and runs it with these arguments. See docs/performance.md.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

need_build_tools
need_packages python3:python3 util-linux:taskset

say "building"
configure "$build" -DANYSM_BUILD_BENCH=ON
cmake --build "$build" -j "$(nproc)" --target anysm_bench >&2

exec python3 -B tools/bench/bench.py --build "$build" "$@"
