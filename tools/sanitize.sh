#!/bin/bash
# usage: sanitize.sh address|thread [CTEST ARGUMENT...]
# Runs the tests under ASan and UBSan, or under TSan. Needs what test.sh installs.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
  address) sanitizers=address,undefined ;;
  thread) sanitizers=thread ;;
  *) fail "usage: sanitize.sh address|thread [CTEST ARGUMENT...]" ;;
esac
folder=$build/sanitize-$1
shift

# Reports go to files, since some come from a child whose output and status a test expects to be bad.
reports=$folder/reports
export ASAN_OPTIONS="log_path=$reports/asan:protect_shadow_gap=0" # CUDA's driver maps memory there
export LSAN_OPTIONS="print_suppressions=0:suppressions=$PWD/tests/support/leaks.supp"
export UBSAN_OPTIONS="log_path=$reports/ubsan:print_stacktrace=1"
export TSAN_OPTIONS="log_path=$reports/tsan:suppressions=$PWD/tests/support/races.supp"
rm -rf "$reports"
mkdir -p "$reports"

say "building with -fsanitize=$sanitizers"
configure "$folder" -DANYSM_BUILD_TESTS=ON -DANYSM_BUILD_PYTHON=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O0 \
  "-DANYSM_SANITIZE=$sanitizers" "-DANYSM_TOOLKIT_DIR=$build/toolkits"
(use_toolkits && cmake --build "$folder" -j "$(nproc)")

say "testing"
status=0
ctest --test-dir "$folder" -j "$(nproc)" --output-on-failure --no-tests=error "$@" || status=$?
if grep -r SUMMARY "$reports" >&2 || grep -r 'runtime error' "$reports" >&2; then
  fail "there are reports in $reports"
fi
exit "$status"
