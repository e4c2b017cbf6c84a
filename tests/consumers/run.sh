#!/bin/bash
# usage: run.sh TEST SOURCE_DIR BUILD_DIR TOOLKIT_DIR
# Builds and runs the programs in projects/, outside the checkout, as their authors would.
set -euo pipefail
# shellcheck source=tests/support/fail.sh
source "$(dirname "$0")/../support/fail.sh"
test=$1 source=$2 build=$3 toolkits=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/projects" "$work/my projects"
cd "$work"
export ANYSM_CACHE_DIR=$work/cache ANYSM_TOOLKITS=$toolkits/cuda-12
answer=42

install_and_move() {
  cmake --install "$build" --prefix "$work/first" >/dev/null
  prefix=$work/$1
  mv first "$prefix"
  if grep -rlIF -e "$work" -e "$source" -e "$build" "$prefix"; then fail "a path is written in"; fi
}

build_project() {
  local project=$1
  shift
  cmake -S "my projects/$project" -B out --log-level=WARNING "$@"
  cmake --build out
}

expect_answer() {
  local printed
  printed=$("$@") || fail "$* printed: $printed"
  echo "$*: $printed"
  if grep -qvxE "answer $answer|no GPU|host .*" <<<"$printed"; then fail "unexpected output"; fi
  grep -qxE "answer $answer|no GPU" <<<"$printed" || fail "no result"
  # The fake driver runs no kernel, but with it a program builds and loads its own.
  if [ -d "${FAKE_DRIVER_DIR:-}" ]; then
    printed=$(LD_LIBRARY_PATH=$FAKE_DRIVER_DIR:${LD_LIBRARY_PATH:-} "$@") || fail "$* printed: $printed"
    grep -qx "kernel loaded" <<<"$printed" || fail "with the fake driver, $* printed: $printed"
  fi
}

expect_answers() {
  expect_answer out/with_anysm
  expect_answer out/with_anysm_static
  [[ $(readelf -d out/with_anysm_static) != *libanysm* ]] || fail "it is not static"
}

test_libraries() {
  local declared
  declared=$(grep -oP '^ANYSM_API[^(]*\K\banysm_\w+(?=\()' "$source/include/anysm/anysm.h" | sort)
  diff <(echo "$declared") <(nm -D --defined-only "$build/lib/libanysm.so" | awk '{print $3}' | sort)
  diff <(echo "$declared") <(nm -g --defined-only "$build/lib/libanysm.a" | awk 'NF == 3 {print $3}' | sort)
  local frozen=$source/tests/formats/abi_v1.h
  if grep -oP '\banysm_\w+(?=\()' "$frozen" | grep -vxF "$declared"; then fail "a function is gone"; fi
  cc -fsyntax-only -I "$source/include" -include anysm/anysm.h "$frozen" || fail "a signature changed"
  readelf -d "$build/lib/libanysm.so" | grep NEEDED >needed
  if grep -vE '\[(libc|libm|libdl|libpthread|libgcc_s|libstdc\+\+|ld-linux[-a-z0-9_]*)\.so' needed; then
    fail "it needs more than the C and C++ runtimes"
  fi
}

test_hooks() {
  install_and_move "moved prefix"
  build_project hooks -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_CUDA_COMPILER="$toolkits/cuda-13/bin/nvcc"
  export LD_LIBRARY_PATH=$FAKE_DRIVER_DIR
  [[ $(out/unchanged who 2>&1) == "$prefix"/*hooks.so ]] || fail "the hooks are not in use"
  [[ $("$prefix/bin/anysm" run printenv LD_AUDIT) == "$prefix"/* ]] || fail "run finds no hooks"
}

test_find_package_c() {
  install_and_move "moved prefix"
  build_project c -G "$1" -DCMAKE_PREFIX_PATH="$prefix"
  expect_answers
  ANYSM_TOOLKITS=none expect_answers

  [[ $(cmake --build out) != *Embedding* ]] || fail "it embeds again with nothing changed"
  cp out/with_anysm before
  sed -i 's/kOffset = 2/kOffset = 3/' "my projects/kernels/include/offset.h"
  cmake --build out
  if cmp -s before out/with_anysm; then fail "an edited header did not rebuild the program"; fi
  answer=43 expect_answers
}
test_make() { test_find_package_c "Unix Makefiles"; }
test_ninja() { test_find_package_c Ninja; }

test_cpack_host_and_plugins() {
  cpack --config "$build/CPackConfig.cmake" -B archive >/dev/null
  tar xf archive/anysm-*.tar.gz
  local options=("-DCMAKE_PREFIX_PATH=$(echo "$work"/anysm-*)")
  if [ -d "$toolkits/spdlog/include" ]; then
    options+=("-DOTHER_SPDLOG=$toolkits/spdlog/include")
  else
    echo "no other version of spdlog is set up, so the host uses the system's"
  fi
  build_project cpp -G Ninja "${options[@]}"
  export ANYSM_LOG=debug
  expect_answers
  [[ $(out/with_anysm_static) == *"host still logs its own way" ]] || fail "the host's log changed"
  for plugin in out/libplugin_with_anysm{,_static}.so; do
    expect_answer out/loader "$work/$plugin"
  done
}

test_pkg_config() {
  install_and_move moved
  PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name anysm.pc)")
  LD_LIBRARY_PATH=$(pkg-config --variable=libdir "$PKG_CONFIG_PATH/anysm.pc"):${LD_LIBRARY_PATH:-}
  export PKG_CONFIG_PATH LD_LIBRARY_PATH
  mkdir out
  "$(pkg-config --variable=tool anysm)" embed "my projects/kernels/answer.cu" -DBASE=10 \
    -I "my projects/kernels/include" --kernel 'answer<4, int>' --source answer.c --header answer.h
  local package flags
  for package in anysm anysm-static; do
    read -ra flags < <(pkg-config --cflags --libs "$package")
    cc "my projects/c/main.c" answer.c -I. "${flags[@]}" -ldl -o "out/with_${package/-/_}"
  done
  expect_answers
}

# The headers of the first release, with today's library.
test_first_release() {
  local old=$source/tests/formats/include_v1 link=(-L "$build/lib" "-Wl,-rpath,$build/lib" -lanysm -ldl)
  "$build/bin/anysm" embed "my projects/kernels/answer.cu" -DBASE=10 \
    -I "my projects/kernels/include" --kernel 'answer<4, int>' --source answer.c --header answer.h
  cc "my projects/c/main.c" answer.c -I. -I "$old" "${link[@]}" -o in_c
  "${CXX:-c++}" -std=c++17 "my projects"/cpp/{host,plugin}.cpp answer.c -I. -I "$old" \
    -DFMT_HEADER_ONLY "${link[@]}" -o in_cpp
  expect_answer ./in_c
  expect_answer ./in_cpp
}

test_missing_libraries() {
  mkdir nothing
  local configure=(cmake -S "$source" -G Ninja "-DCMAKE_FIND_ROOT_PATH=$work/nothing"
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}"=ONLY")
  if "${configure[@]}" -B all >printed 2>&1; then fail "it needs no library"; fi
  grep -q 'apt-get install libfmt-dev libspdlog-dev .* libmbedtls-dev libstb-dev$' printed
  grep -q 'conda install .* lz4-c ' printed
  grep -q 'ANYSM_HTTP=OFF' printed
  "${configure[@]}" -B all -DANYSM_HTTP=OFF -DANYSM_BUILD_DEMO=OFF >printed 2>&1 || true
  grep -q 'apt-get install libfmt-dev .* zlib1g-dev$' printed
}

test_licenses() {
  install_and_move moved
  for name in cli11 fmt lz4 mbedtls nlohmann-json spdlog stb xxhash zstd; do
    grep -qri copyright "$prefix/share/doc/anysm/licenses/$name" || fail "no licence of $name"
  done
}

# With no HTTP, which the other tests have.
test_from_source() {
  mkdir origin
  cp -R "$source"/{CMakeLists.txt,include,ptx,src,tools} origin
  git -C origin init -q -b main
  git -C origin add .
  git -C origin -c user.name=test -c user.email=test -c commit.gpgsign=false commit -qm anysm
  build_project from_source -G Ninja "-DREPOSITORY=file://$work/origin" -DANYSM_HTTP=OFF \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  expect_answers
  if grep -E '^ANYSM_(STB|CURL|MBEDCRYPTO)_' out/CMakeCache.txt; then fail "it looked for that"; fi
  ANYSM_CACHE_DIR=none ANYSM_REMOTE=http://127.0.0.1:1 LD_LIBRARY_PATH=$FAKE_DRIVER_DIR \
    out/with_anysm >printed 2>&1
  grep -q 'built without HTTP' printed || fail "a remote store gave: $(cat printed)"

  rm out/with_anysm out/with_anysm_static
  build_project from_source -DREPOSITORY=
  expect_answers
  grep '"command".*CMakeFiles/with_anysm' out/compile_commands.json >commands
  if grep -E ' -(W|f|O|D|std)' commands; then fail "a flag was imposed on the consumer"; fi
}

"test_$test"
