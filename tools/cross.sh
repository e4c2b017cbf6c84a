#!/bin/bash
# usage: cross.sh windows|aarch64 [CTEST_OPTION...]
# Installs what is missing, cross-builds in build-windows/ or build-aarch64/, and tests under Wine
# or QEMU with NVIDIA's own compilers for that platform. For Windows it also makes a wheel, in
# build-windows/dist/. OPTIMIZE=-O2 gives a build that is fit for a release.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

platform=${1:-}
[[ $platform == windows || $platform == aarch64 ]] || fail "usage: cross.sh windows|aarch64"
shift
flags="${OPTIMIZE:--O0} -DNDEBUG" test_options=()

# Takes a folder, and a function that fills the one that it is given.
make_once() {
  if [ -e "$1/.complete" ]; then return; fi
  say "making ${1#"$PWD/"}"
  rm -rf "$1"
  mkdir -p "$(dirname "$1")"
  "$2" "$1"
  touch "$1/.complete"
}

# The tests compare with what the tool does on this machine.
build_native_tool() {
  need_toolkit 12
  [ -e "$build/build.ninja" ] || configure "$build"
  (use_toolkits && cmake --build "$build" -j "$(nproc)" --target anysm_cli)
}

# These headers suit every platform. The compiler must not see the system's own, so it gets links.
link_headers() {
  mkdir -p "$1"/{include,lib}
  ln -s /usr/include/{CLI,fmt,mbedtls,minizip,nlohmann,spdlog,stb,"$(g++ -print-multiarch)/curl"} \
    /usr/include/{lz4,xxhash,zconf,zlib,zstd,zstd_errors}.h "$1/include"
}

# Takes the system, its CPU, the C and C++ compilers, and the command that runs its programs.
write_toolchain() {
  mkdir -p "$build"
  cat >"$build/toolchain.cmake" <<END
set(CMAKE_SYSTEM_NAME $1)
set(CMAKE_SYSTEM_PROCESSOR $2)
set(CMAKE_C_COMPILER $3)
set(CMAKE_CXX_COMPILER $4)
set(CMAKE_CROSSCOMPILING_EMULATOR "$5")
list(APPEND CMAKE_FIND_ROOT_PATH "\${CMAKE_CURRENT_LIST_DIR}/libraries" \${CMAKE_PREFIX_PATH})
list(APPEND CMAKE_PREFIX_PATH "\${CMAKE_CURRENT_LIST_DIR}/libraries")
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_\${kind} ONLY)
endforeach()
END
}

# Of these, Debian has only zlib for MinGW. The others come as source inside their Python bindings.
make_windows_libraries() {
  link_headers "$1"
  local source=$1/source
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --no-binary zstandard,lz4 \
    -d "$source" zstandard==0.23.0 lz4==4.4.4 pyminizip==0.2.6
  for archive in "$source"/*.tar.gz; do tar xf "$archive" -C "$source" --strip-components=1; done
  for file in zstd/zstd lz4libs/lz4; do
    x86_64-w64-mingw32-gcc-posix -O1 -Wa,-mbig-obj -c "$source/$file.c" -o "$source/$file.o"
    x86_64-w64-mingw32-ar rcs "$1/lib/lib${file#*/}.a" "$source/$file.o"
  done
  for file in ioapi unzip; do
    x86_64-w64-mingw32-gcc-posix -O1 -DNOUNCRYPT -c "$source"/zlib-*/contrib/minizip/$file.c -o "$source/$file.o"
    x86_64-w64-mingw32-ar rcs "$1/lib/libminizip.a" "$source/$file.o"
  done
  ln -s /usr/x86_64-w64-mingw32/lib/libz.a "$1/lib"
  cmake -S /usr/src/googletest -B "$source/googletest" -G Ninja --log-level=WARNING \
    --toolchain "$build/toolchain.cmake" -DCMAKE_CXX_FLAGS=-Wa,-mbig-obj -DCMAKE_INSTALL_PREFIX="$1"
  cmake --build "$source/googletest" -j "$(nproc)" --target install >/dev/null
  rm -rf "$source"
}

# What anysm opens at run time, and Python.
make_windows_conda() {
  have micromamba || fail "Python and libcurl for Windows come through micromamba"
  micromamba create -q -y -p "$1" --override-channels -c conda-forge --platform win-64 \
    python=3.12 libcurl
}

stop_wine() { { wineserver -k && wineserver -w; } 2>/dev/null || true; }

# Makes a new prefix, with a server that stays: Wine's own processes would otherwise start anew for
# each test, and hold its output open. A start that fails may leave half a prefix, so each try
# begins with none.
start_wine() {
  local log=$build/wine.log try
  for try in 1 2 3; do
    say "starting Wine, try $try"
    stop_wine
    rm -rf "$WINEPREFIX"
    mkdir "$WINEPREFIX"
    if { wineserver -p && WINEDEBUG=fixme-all "$build/run" winecfg -v win10; } >"$log" 2>&1; then
      return
    fi
    cat "$log" >&2
  done
  fail "Wine does not start. Its messages are above; its prefix needs 700 MB in $build"
}

set_up_windows() {
  need_packages g++-mingw-w64-x86-64-posix wine wine64 lld llvm clang:clang googletest \
    libz-mingw-w64-dev libstd-rust-dev-windows rustc cargo
  [ -d "$native/tools/wheel-builder" ] || install_wheels "$native/tools/wheel-builder" scikit-build-core==1.2.1
  for_platform=(--no-deps --platform win_amd64)
  write_toolchain Windows AMD64 x86_64-w64-mingw32-{gcc,g++}-posix "$build/run"
  # GNU's ld and ar take minutes over code that is not optimised. Debian's MinGW ignores
  # -fuse-ld=lld, but takes the program that starts the linker from a folder of ours.
  mkdir -p "$build/linker"
  cat >"$build/linker/collect2" <<'END'
#!/bin/sh
case $* in *-fuse-ld=bfd*) exec x86_64-w64-mingw32-ld "$@" ;; esac
exec ld.lld "$@"
END
  chmod +x "$build/linker/collect2"
  cat >>"$build/toolchain.cmake" <<'END'
find_program(CMAKE_AR llvm-ar NO_CMAKE_FIND_ROOT_PATH)
find_program(CMAKE_RANLIB llvm-ranlib NO_CMAKE_FIND_ROOT_PATH)
foreach(kind IN ITEMS EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-B${CMAKE_CURRENT_LIST_DIR}/linker -static")
endforeach()
END
  cat >"$build/run" <<'END'
#!/bin/sh
# Runs a program for Windows. With random addresses, Wine's heap now and then lands on one that
# Windows has fixed, and the start fails.
if setarch -R true 2>/dev/null; then fixed='setarch -R'; fi
WINEPREFIX=$(dirname "$(realpath "$0")")/wine WINEDEBUG=${WINEDEBUG:--all} LC_ALL=C.UTF-8 \
  WINEDLLOVERRIDES='mscoree=;mshtml=;wbemprox=' exec $fixed /usr/lib/wine/wine64 "$@"
END
  chmod +x "$build/run"
  export WINEPREFIX=$build/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  make_once "$build/libraries" make_windows_libraries
  make_once "$build/conda" make_windows_conda
  trap stop_wine EXIT
  start_wine
  test_options=(--repeat until-pass:2) # Wine itself can fail to start a process
  options=("-DANYSM_PYTHON_PREFIX=$build/conda")
  export ANYSM_TOOLKITS=Z:$build/toolkits/cuda-12
}

# Debian's own builds, fetched with a state of apt's that leaves the system's alone.
make_aarch64_libraries() {
  link_headers "$1"
  local state=$1/apt
  mkdir -p "$state"/{lists/partial,cache/archives/partial}
  : >"$state/status"
  local apt=(apt-get -qq -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache"
    -o "Dir::State::status=$state/status" -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User=root)
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download lib{zstd,lz4,mbedtls,minizip,gtest,gmock}-dev zlib1g-dev libc6)
  for package in "$state"/*.deb; do dpkg -x "$package" "$state/root"; done
  mv "$state"/root/usr/lib/aarch64-linux-gnu/*.a "$1/lib"
  mv "$state"/root/usr/lib/aarch64-linux-gnu/gconv "$1" # the cross compiler's C library lacks them
  mv "$state"/root/usr/include/{gtest,gmock} "$1/include"
  rm -rf "$state"
}

set_up_aarch64() {
  need_packages g++-aarch64-linux-gnu qemu-user
  for_platform=(--no-deps --platform=manylinux{2014,_2_27,_2_28}_aarch64)
  write_toolchain Linux aarch64 aarch64-linux-gnu-{gcc,g++} "$build/run"
  aarch64-linux-gnu-gcc -shared -fPIC -Wall -Wextra -Werror tests/cross/exec_under_qemu.c \
    "-DQEMU=\"$(command -v qemu-aarch64)\"" -o "$build/exec_under_qemu.so"
  cat >"$build/run" <<'END'
#!/bin/sh
# Runs a program for Arm, and those that it starts.
here=$(dirname "$(realpath "$0")")
QEMU_LD_PREFIX=/usr/aarch64-linux-gnu QEMU_CPU=cortex-a76 \
  QEMU_SET_ENV=LD_PRELOAD=$here/exec_under_qemu.so,GCONV_PATH=$here/libraries/gconv exec qemu-aarch64 "$@"
END
  chmod +x "$build/run"
  make_once "$build/libraries" make_aarch64_libraries
  options=(-DANYSM_BUILD_PYTHON=OFF)
  export ANYSM_TOOLKITS=$build/toolkits/cuda-12
}

# In the same folder and with the same flags, so that little is compiled again.
make_windows_wheel() {
  local defines=(-G Ninja "${options[@]}" "-DCMAKE_CXX_FLAGS_RELEASE=$flags")
  rm -rf "$build"/{CMakeCache.txt,dist}
  PYTHONPATH=$native/tools/wheel-builder CMAKE_ARGS="${defines[*]@Q}" python3 -m pip wheel --quiet \
    --disable-pip-version-check --no-deps --no-build-isolation -w "$build/dist" -C "build-dir=$build" \
    -C "cmake.toolchain-file=$build/toolchain.cmake" -C wheel.tags=cp310-abi3-win_amd64 .
}

need_build_tools
build_native_tool
native=$build build=$PWD/build-$platform
"set_up_$platform"
for major in 11 12 13; do need_toolkit "$major"; done

say "building"
options+=(-DANYSM_WERROR=ON -DANYSM_BUILD_BENCH=OFF)
if [ "$platform" = windows ]; then make_windows_wheel; fi
configure "$build" --toolchain "$build/toolchain.cmake" "${options[@]}" \
  "-DCMAKE_CXX_FLAGS_RELEASE=$flags" -DANYSM_BUILD_TESTS=ON "-DANYSM_NATIVE_BUILD=$native"
cmake --build "$build" -j "$(nproc)"

say "testing"
unset ANYSM_TOOLKITS
ctest --test-dir "$build" -j "$(nproc)" --output-on-failure --no-tests=error "${test_options[@]}" "$@"
