#!/bin/bash
# usage: lint.sh              everything
#        lint.sh --text       clang-format, shellcheck, rustfmt, ruff and mypy, which need no build
#        lint.sh --tidy       clang-tidy, which needs the headers that a build generates
#        lint.sh TARGET...    clang-tidy on these CMake targets, such as anysm_ptx or ptx_test
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

# Other versions format differently and know other checks, so only this one can fail the run.
clang_major=14

# Prints the best clang-format or clang-tidy that there is.
clang_tool() {
  if have "$1-$clang_major"; then
    echo "$1-$clang_major"
  else
    need_packages "$1:$1" >&2
    echo "$1"
  fi
}

is_reference() { [[ $("$1" --version) == *"version $clang_major."* ]]; }

# The project's files whose paths match, without the samples, each followed by a NUL.
files() {
  find . \( -path './build' -o -path './build-*' -o -path './.git' -o -path './cache' \
    -o -path './tests/cases' -o -path './tests/formats' -o -path './examples/*/target' \
    -o -path './examples/*/build' \) -prune \
    -o -type f -regextype posix-extended -regex "$1" -print0
}

lint_text() {
  local format python=$build/tools/python
  format=$(clang_tool clang-format)
  if is_reference "$format"; then
    say "clang-format"
    files '.*\.(c|h|cpp|hpp|cu|cuh)|\./ptx/include/.*' | xargs -0 "$format" --dry-run -Werror
  else
    say "skipping clang-format, which is not version $clang_major"
  fi

  say "shellcheck"
  need_packages shellcheck:shellcheck
  files '.*\.sh|\./\.ci/run' | xargs -0 shellcheck -x

  if rustfmt --version >/dev/null 2>&1; then
    say "rustfmt"
    files '.*\.rs' | xargs -0 rustfmt --check --edition 2021
  else
    say "skipping rustfmt, which is not installed"
  fi

  say "ruff and mypy"
  [ -d "$python" ] || install_wheels "$python" ruff==0.13.3 mypy==1.18.2
  files '.*\.pyi?' | xargs -0 -r "$python/bin/ruff" check --no-cache
  files '.*\.pyi?' | xargs -0 -r "$python/bin/ruff" format --no-cache --check
  PYTHONPATH=$python python3 -m mypy --strict --cache-dir "$build/lint/mypy" python/anysm
  files '.*\.py' | { grep -zv -E '/tests/|/test_[^/]*$|^\./python/' || true; } |
    MYPYPATH=python PYTHONPATH=$python xargs -0 -r -n 1 python3 -m mypy --ignore-missing-imports \
      --cache-dir "$build/lint/mypy"
}

# Reads each target as one unity file, so that the headers it shares are parsed once.
lint_tidy() {
  local tidy folder targets options=()
  tidy=$(clang_tool clang-tidy)
  is_reference "$tidy" || options+=('--warnings-as-errors=-*')
  targets=$(IFS='|' && echo "${*:-[^/]*}")
  say "clang-tidy"
  configure "$build/lint" -DANYSM_BUILD_TESTS=ON -DCMAKE_CXX_FLAGS_RELEASE= \
    "-DANYSM_TOOLKIT_DIR=$build/toolkits"
  sed -i 's/ -fno-gnu-unique//g' "$build/lint/compile_commands.json"
  for folder in "$build"/src/generated "$build"/{tools,tests,examples}/**/anysm_embed/*/; do
    if [ -d "$folder" ]; then options+=("--extra-arg=-isystem$folder"); fi
  done
  grep -A1 -E "\"command\":.*CMakeFiles/($targets)(_objects)?\.dir/" \
    "$build/lint/compile_commands.json" | sed -n -E 's/^ *"file": "(.*\.(c|cpp|cxx))",?$/\1/p' |
    grep -v /anysm_embed/ | sort -u >"$build/lint/files" || fail "no such target: $*"
  xargs -d '\n' -a "$build/lint/files" -n 1 -P "$(nproc)" "$tidy" -p "$build/lint" --quiet \
    --config-file=.clang-tidy --header-filter="^$PWD/(include|src|python|tools|tests|examples)/" \
    --extra-arg=-fno-caret-diagnostics "${options[@]}"
}

shopt -s globstar
case ${1:-} in
  '')
    lint_text
    lint_tidy
    ;;
  --text) lint_text ;;
  --tidy) lint_tidy ;;
  *) lint_tidy "$@" ;;
esac
