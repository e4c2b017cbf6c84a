# shellcheck shell=bash
# What the scripts in this folder share. Source it. Each step skips what is already there, so
# nothing needs the network a second time; a step that was interrupted starts again from nothing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=$PWD/build
for_platform=() # pip's options, where the wheels are for another platform

say() { printf '== %s\n' "$*" >&2; }
fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    fail "there is no sudo; run this as root, then try again: $*"
  fi
}

# Takes PACKAGE, or PACKAGE:COMMAND for one that is not needed when the command is on the path.
need_packages() {
  local item package missing=()
  for item in "$@"; do
    package=${item%:*}
    if [[ $item == *:* ]] && have "${item#*:}"; then continue; fi
    if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if [ ${#missing[@]} = 0 ]; then return; fi
  if ! have apt-get; then
    say "not Debian or Ubuntu: make sure that you have the likes of ${missing[*]}"
    return
  fi
  say "installing system packages: ${missing[*]}"
  local quietly=(env DEBIAN_FRONTEND=noninteractive)
  as_root "${quietly[@]}" dpkg --configure --pending # finishes an interrupted run
  as_root apt-get update -qq || say "some package lists could not be updated"
  as_root "${quietly[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" </dev/null
}

# Installs wheels into a folder, which is left whole or not at all.
install_wheels() {
  local folder=$1
  shift
  python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip ca-certificates
  say "installing into ${folder#"$PWD/"}: $*"
  rm -rf "$folder.partial"
  PIP_ROOT_USER_ACTION=ignore \
    python3 -m pip install --quiet --disable-pip-version-check --no-compile --only-binary :all: \
    "${for_platform[@]}" --target "$folder.partial" "$@"
  mv -T "$folder.partial" "$folder"
}

link_installed_cuda_13() {
  local root
  for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda-13.0 /usr/local/cuda; do
    if [[ $root == /* && -e $root/lib64/libnvrtc-builtins.so.13.0 && -x $root/bin/ptxas &&
      -e $root/lib64/libnvJitLink.so.13 && -d $root/include/cccl &&
      -e $root/include/curand_kernel.h ]]; then
      say "using the CUDA 13.0 in $root"
      ln -s "$root" "$1"
      return
    fi
  done
  return 1
}

# NVIDIA's compilers and headers, for one major version.
need_toolkit() {
  local folder=$build/toolkits/cuda-$1
  # One level down, or the tool in build/bin would prefer it to the others.
  if [ "$1" = 135 ]; then folder=$build/toolkits/newest/cuda-$1; fi
  if [ -d "$folder" ]; then return; fi
  rm -f "$folder" # a link to a toolkit that has gone
  mkdir -p "$(dirname "$folder")"
  case $1 in
    11)
      install_wheels "$folder" nvidia-cuda-{nvrtc,nvcc,runtime}-cu11==11.8.89 \
        nvidia-cuda-cccl-cu11==11.8.89.post1
      ;;
    12)
      install_wheels "$folder" nvidia-{cuda-nvrtc,cuda-nvcc,nvjitlink}-cu12==12.9.86 \
        nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-cccl-cu12==12.9.27
      ;;
    135) # the newest that anysm's tables know
      rm -rf "$folder.wheels"
      install_wheels "$folder.wheels" nvidia-{cuda-nvrtc,cuda-crt,nvjitlink}==13.5.79 \
        nvidia-cuda-nvcc==13.5.37 nvidia-cuda-runtime==13.5.76 nvidia-cuda-cccl==13.3.5.0.6 --no-deps
      mv -T "$folder.wheels/nvidia/cu13" "$folder"
      rm -rf "$folder.wheels"
      ;;
    13)
      if [ ${#for_platform[@]} = 0 ] && link_installed_cuda_13 "$folder"; then return; fi
      rm -rf "$folder.wheels"
      install_wheels "$folder.wheels" nvidia-{cuda-nvrtc,cuda-nvcc,cuda-crt,nvvm,nvjitlink}==13.0.88 \
        nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-curand==10.4.0.35
      if [ -d "$folder.wheels/nvidia/cu13/lib" ]; then # as a toolkit has them
        ln -s lib "$folder.wheels/nvidia/cu13/lib64"
        ln -s libcudart.so.13 "$folder.wheels/nvidia/cu13/lib/libcudart.so"
      fi
      mv -T "$folder.wheels/nvidia/cu13" "$folder"
      rm -rf "$folder.wheels"
      ;;
  esac
}

need_build_tools() {
  need_packages g++:g++ cmake:cmake ninja-build:ninja binutils:objcopy libspdlog-dev libfmt-dev \
    libxxhash-dev libzstd-dev liblz4-dev libcli11-dev nlohmann-json3-dev \
    libcurl4-openssl-dev:curl-config libmbedtls-dev libminizip-dev zlib1g-dev libstb-dev
  if [ -z "${CXX:-}" ] && [ "$(g++ -dumpversion | cut -d. -f1)" -lt 12 ]; then
    need_packages g++-12:g++-12
    export CC=gcc-12 CXX=g++-12
  fi
}

# Configures a folder afresh, whatever it was configured for. What is up to date is not rebuilt.
configure() {
  local folder=$1
  shift
  rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@" >&2
}

# Tells anysm, in the build and afterwards, to use the toolkits that were set up.
use_toolkits() {
  export ANYSM_TOOLKITS=${ANYSM_TOOLKITS:-$build/toolkits/cuda-13:$build/toolkits/cuda-12}
}
