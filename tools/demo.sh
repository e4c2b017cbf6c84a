#!/bin/bash
# Installs what is missing, builds the tool, and runs its demo with these arguments.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

need_build_tools
need_toolkit 12
need_toolkit 13
use_toolkits

say "building"
configure "$build"
cmake --build "$build" -j "$(nproc)" --target anysm_cli >&2

ANYSM_CACHE_DIR=${ANYSM_CACHE_DIR:-$PWD/cache/demo} exec build/bin/anysm demo "$@"
