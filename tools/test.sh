#!/bin/bash
# Installs what is missing, lints, builds and runs the tests. Arguments go to ctest; with any, the
# linters and the fuzzers are left out.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

need_comma_locale() {
  if [[ $(locale -a) == *de_DE.utf8* ]]; then return; fi
  need_packages locales
  say "making the locale de_DE.UTF-8"
  as_root localedef -i de_DE -f UTF-8 de_DE.UTF-8
}

# The tests start their own server, so the one that the package starts is not wanted.
need_nginx() {
  if have nginx; then return; fi
  need_packages nginx-light
  if [ -d /run/systemd/system ]; then
    as_root systemctl disable --now nginx
  elif [ -x /etc/init.d/nginx ]; then
    as_root /etc/init.d/nginx stop
  fi
}

# Takes a name, and micromamba's options and packages. The tests can do without them, and say so.
want_from_conda() {
  local folder=$build/toolkits/$1
  shift
  if [ -e "$folder/.complete" ]; then return; fi
  if ! have micromamba; then
    say "there is no micromamba, so the tests go without: $*"
    return
  fi
  say "installing into ${folder#"$PWD/"}: $*"
  rm -rf "$folder"
  if micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$@"; then
    touch "$folder/.complete"
  else
    say "that failed, so the tests go without: $*"
  fi
}

PATH=$PATH:/usr/sbin
need_build_tools
need_packages libgtest-dev libgmock-dev git:git pkg-config:pkg-config make:make \
  openssl:openssl cargo:cargo clang:clang python3:python3 python3-dev
if [ -z "$(find "$(clang -print-resource-dir)/" -name 'libclang_rt.fuzzer*.a')" ]; then
  need_packages "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
fi
need_packages lld:ld.lld mold default-jdk-headless:javac nodejs:node libjemalloc2
if [ "$(uname -m)" = x86_64 ]; then need_packages libc6-i386; fi
need_nginx
need_comma_locale
for release in 11 12 13 135; do need_toolkit "$release"; done
need_packages libglm-dev libeigen3-dev
[ -d "$build/toolkits/cutlass" ] ||
  install_wheels "$build/toolkits/cutlass" --no-deps nvidia-cutlass==4.2.0.0
[ -d "$build/toolkits/python-tests" ] ||
  install_wheels "$build/toolkits/python-tests" pytest==8.4.2 numpy==2.2.6 setuptools==80.9.0
want_from_conda seaweedfs --no-deps seaweedfs=4.18
want_from_conda spdlog --no-deps spdlog=1.15.3 fmt=11.2.0
want_from_conda nvdisasm --no-deps cuda-nvdisasm=12.9
want_from_conda old-curl libcurl=7.76.1
for release in old:2.7.1:3.3.1 new:2.10.0:3.6.0; do
  IFS=: read -r age torch triton <<<"$release"
  want_from_conda "torch-$age" python=3.11 "pytorch=$torch=cpu_generic*"
  [ -d "$build/toolkits/triton-$age" ] ||
    install_wheels "$build/toolkits/triton-$age" --no-deps --python-version 3.11 "triton==$triton"
done

if [ $# = 0 ]; then tools/lint.sh --text; fi

say "building"
configure "$build" -DANYSM_BUILD_TESTS=ON -DANYSM_WERROR=ON
(use_toolkits && cmake --build "$build" -j "$(nproc)")

if [ $# = 0 ]; then
  tools/lint.sh --tidy
  tools/fuzz.sh
fi

say "testing"
ctest --test-dir "$build" -j "$(nproc)" --output-on-failure --no-tests=error "$@"
