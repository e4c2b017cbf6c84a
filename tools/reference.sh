#!/bin/bash
# usage: reference.sh [--check]
# Writes docs/tool.md from the tool's --help, and the reference of the APIs into build/reference.
# With --check it fails if docs/tool.md would change, and leaves it alone. Run test.sh first.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

[ -x "$build/bin/anysm" ] || fail "the tool is not built; run tools/test.sh first"
folder=$build/reference
rm -rf "$folder"
mkdir -p "$folder"

# Takes a command's words, and prints its help and that of its own commands.
describe() {
  local help command
  help=$("$build/bin/anysm" "$@" --help)
  printf '\n## %s\n\n~~~\n%s\n~~~\n' "anysm${*:+ $*}" "$help"
  awk '/^$/ { inside = 0 } inside { print $1 } /^Commands:/ { inside = 1 }' <<<"$help" |
    while read -r command; do describe "$@" "$command"; done
}

{
  echo "# The tool"
  echo
  echo "tools/reference.sh makes this page from the tool's help. [Formats](formats.md#json) has its JSON."
  describe
} >"$folder/tool.md"
if [ "${1:-}" = --check ]; then
  diff -u docs/tool.md "$folder/tool.md" || fail "docs/tool.md is out of date; run tools/reference.sh"
else
  cp "$folder/tool.md" docs/tool.md
fi

say "Doxygen"
need_packages doxygen:doxygen
# The C headers have plain comments. Doxygen is shown each as that of the next or the last declaration.
cp -R include/anysm "$folder/headers"
sed -i -E '1s|^/\*|/** @file\n *|; /^\/\* ----/d; s|^( *)/\* |\1/** |; s|([;,] +)/\* |\1/**< |' "$folder"/headers/*.h
sed -i -E 's|([;,] +)// ([^N])|\1///< \2|' "$folder"/headers/*.hpp
doxygen - <<END
PROJECT_NAME = anysm
INPUT = "$folder/headers"
OUTPUT_DIRECTORY = "$folder"
HTML_OUTPUT = c
FULL_PATH_NAMES = NO
GENERATE_LATEX = NO
HAVE_DOT = NO
EXTRACT_ALL = YES
EXCLUDE_SYMBOLS = anysm::detail
MACRO_EXPANSION = YES
PREDEFINED = ANYSM_API=
QUIET = YES
END

say "pdoc"
[ -d "$build/tools/pdoc" ] || install_wheels "$build/tools/pdoc" pdoc==15.0.4 typing_extensions
# The package imports most of its names at their first use, and pdoc must see them all.
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$build/site:$build/tools/pdoc python3 - "$folder/python" <<END
import pathlib, sys, anysm, pdoc
vars(anysm).update({name: getattr(anysm, name) for name in anysm.__all__})
pdoc.pdoc("anysm", output_directory=pathlib.Path(sys.argv[1]))
END

grep -q "Chooses, and loads" "$folder/c/anysm_8h.html" || fail "the C reference lacks its comments"
grep -q "as an operation of JAX" "$folder/python/anysm.html" || fail "the Python reference lacks its docstrings"
say "the reference is in ${folder#"$PWD/"}"
