#!/usr/bin/env bash
# build.sh CACHE JOBS FOLDER: builds both programs with conda-forge's compiler and libraries, for glibc 2.28, and
# gathers them in FOLDER with all that they need.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
sources=$1/sources
prefix=$1/conda-$(sha256sum <"$here/conda-packages.txt" | cut -c1-12)
build='build-bundle'
jobs=$2

with_cmake() {
  "$prefix/bin/cmake" -S "$1" -B "$2" -G Ninja --log-level=WARNING  -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_COMPILER="$prefix/bin/x86_64-conda-linux-gnu-gcc" -DCMAKE_CXX_COMPILER="$prefix/bin/x86_64-conda-linux-gnu-g++" \
    -DCMAKE_FIND_ROOT_PATH="$prefix;$prefix/x86_64-conda-linux-gnu/sysroot" -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib "${@:3}" >/dev/null
  "$prefix/bin/cmake" --build "$2" -j "$jobs"
}

# These four are not in conda-forge.
add_debian_libraries() {
  "$here/../install-headers.sh" "$sources" "$prefix"
  "$here/../debian-source.sh" "$sources" trixie qcustomplot libsamplerate
  local library
  for library in qcustomplot libsamplerate; do
    with_cmake "$sources/$library" "$prefix/build/$library" -DBUILD_TESTING=OFF -DLIBSAMPLERATE_EXAMPLES=OFF \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_CXX_FLAGS_RELEASE="-O1 -w"
    "$prefix/bin/cmake" --install "$prefix/build/$library" >/dev/null
  done
}

[[ -e $prefix/conda-meta/history ]] || micromamba create -y -q -p "$prefix" -c conda-forge --file "$here/conda-packages.txt"
export PATH=$prefix/bin:$PATH PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
[[ -e $prefix/complete ]] || add_debian_libraries
touch "$prefix/complete"

with_cmake . $build -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DQUANTLENS_DOT_PLUGIN="$prefix/lib/graphviz/libgvplugin_dot_layout.so"

rm -rf "$3"
install -D -t "$3/bin" $build/bin/quantlens{,-cli}
/usr/bin/python3 "$here/gather_libraries.py" "$prefix" "$3"
"$here/../add-shared-files.sh" "$3" "$sources" qcustomplot libsamplerate gemmlowp libkainjow-mustache
install -m 644 "$here/fonts.conf" "$3/share/quantlens"
