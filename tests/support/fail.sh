# shellcheck shell=bash
# Ends a test script, with the reason.
fail() {
  echo "FAILED: $*" >&2
  exit 1
}
