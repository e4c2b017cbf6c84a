#!/bin/bash
# usage: wheel.sh
# Builds a source archive in dist/, and from that a wheel for every Python from 3.10 and every Linux
# with glibc 2.28. It then audits the wheel, and tries it in a new environment. The release archive
# is the same build without Python, and is tried with the loader and the C library of glibc 2.28.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

need_build_tools
need_toolkit 12 # the demo's PTX is then for sm_50
portable=$build/tools/portable tools=$build/tools/wheels
if [ ! -e "$portable/.complete" ]; then
  have micromamba || fail "a portable wheel needs micromamba; 'pip wheel .' builds one for this machine"
  say "installing a compiler for glibc 2.28"
  rm -rf "$portable"
  # The oldest that builds anysm, since a program that links libanysm.a needs a libstdc++ as new.
  micromamba create -q -y -p "$portable" --override-channels -c conda-forge \
    gxx_linux-64=12 sysroot_linux-64=2.28 python=3.10 pip
  touch "$portable/.complete"
fi
python=$portable/bin/python
if [ ! -d "$tools" ]; then
  PATH=$portable/bin:$PATH install_wheels "$tools" scikit-build-core==1.2.1 build auditwheel \
    patchelf abi3audit
fi
with_tools() { PATH=$PATH:$tools/bin PYTHONPATH=$tools "$python" -m "$@"; }

# That compiler must not see the system's own headers, so it gets links to those of the libraries.
# Their static archives use nothing of glibc that is newer than 2.28, as the audit confirms.
multiarch=$(g++ -print-multiarch)
libraries=$build/tools/wheel-libraries
rm -rf "$libraries"
mkdir -p "$libraries"/{include,lib}
ln -s /usr/include/{CLI,fmt,mbedtls,minizip,nlohmann,spdlog,stb,"$multiarch/curl"} \
  /usr/include/{lz4,xxhash,zconf,zlib,zstd,zstd_errors}.h "$libraries/include"
ln -s /usr/lib/"$multiarch"/lib{lz4,mbedcrypto,minizip,z,zstd}.a "$libraries/lib"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
say "building"
compiler=$portable/bin/x86_64-conda-linux-gnu
# As it comes, the compiler writes its own folder into each file's search path.
sed -i 's| *%{!static:-rpath [^}]*}||' "$("$compiler-gcc" -print-file-name=specs)"
ANYSM_TOOLKITS=$build/toolkits/cuda-12 CC=$compiler-gcc CXX=$compiler-g++ \
  CXXFLAGS="-isystem $libraries/include" LDFLAGS="-static-libstdc++" \
  CMAKE_PREFIX_PATH=$libraries with_tools build --no-isolation --outdir "$work"

say "auditing"
mkdir -p dist
rm -f dist/anysm-*
mv "$work"/*.tar.gz dist
with_tools auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -w dist "$work"/*.whl
with_tools abi3audit --strict dist/anysm-*.whl
bash tests/python/installed.sh "$python" "$PWD"/dist/anysm-*.whl "$build/toolkits"

say "making the release archive"
release=$(basename dist/anysm-*.tar.gz .tar.gz)-Linux-x86_64
"$python" -m zipfile -e "$work"/*.whl "$work/wheel"
mkdir "$work/$release"
mv "$work"/wheel/anysm/{bin,include,lib,share} "$work/$release"
chmod +x "$work/$release"/bin/*
ln -sf libanysm.so.0 "$work/$release/lib/libanysm.so"
ln -sf libanysm_hooks.so.0 "$work/$release/lib/libanysm_hooks.so"
tar czf "dist/$release.tar.gz" --owner=0 --group=0 -C "$work" "$release"
bash tests/consumers/old_system.sh "$PWD/dist/$release.tar.gz" "$PWD"/dist/anysm-*.whl "$portable" \
  "$build/toolkits"
say "$(echo dist/anysm-*)"
