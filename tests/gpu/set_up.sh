# shellcheck shell=bash disable=SC2034 # the variables are for the script that sources this
# For a script that takes TEST BUILD_DIR TOOLKIT_DIR. It goes on in an empty folder, with a cache of
# its own and no other setting of the caller's.
set -euo pipefail
# shellcheck source=tests/support/fail.sh
source "$(dirname "$0")/../support/fail.sh"
test=$1 build=$2 toolkits=$3
all_cases=$(realpath "$(dirname "$0")/../cases")
anysm=$build/bin/anysm
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset "${!ANYSM_@}"
export ANYSM_CACHE_DIR=$work/cache ANYSM_TOOLKITS=$toolkits/cuda-13:$toolkits/cuda-12
