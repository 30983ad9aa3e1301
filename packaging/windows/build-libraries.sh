#!/usr/bin/env bash
# build-libraries.sh CACHE JOBS [LIBRARIES]: cross-builds what QuantLens links into CACHE/windows/prefix, each library once.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
sources=$1/sources
work=$1/windows
jobs=$2
prefix=$work/prefix
export QUANTLENS_WINDOWS_PREFIX=$prefix
mkdir -p "$prefix"/{include,built}

# Debian 13's, unless a generator of this system has to match.
fetch() { "$here/../debian-source.sh" "$sources" "${2:-trixie}" "$1"; }
own_suite() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# with_cmake SOURCE OPTIONS. Only Qt and oneDNN are large enough to be worth sharing between the programs.
with_cmake() {
  local folder=$work/build/$library
  cmake -S "$1" -B "$folder" -G Ninja --log-level=WARNING -Wno-dev --toolchain "$here/toolchain.cmake" \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
    -DQT_HOST_PATH="$work/host" -DSOURCES="$sources" --no-warn-unused-cli "${@:2}"
  cmake --build "$folder" -j "$jobs"
  cmake --install "$folder" >/dev/null
}

with_qt() {
  fetch "$library"
  with_cmake "$sources/$library" -DBUILD_SHARED_LIBS=ON -DQT_UNITY_BUILD=ON -DQT_BUILD_TESTS=OFF -DQT_BUILD_EXAMPLES=OFF \
    -DQT_GENERATE_SBOM=OFF -DQT_USE_DEFAULT_CMAKE_OPTIMIZATION_FLAGS=ON -DCMAKE_{C,CXX}_FLAGS_RELEASE="-O1 -DNDEBUG" "$@"
}

build_library() {
  case $library in
    host)
      # Qt is built with the tools of its own version, which Debian 12 does not have.
      fetch qt6-base
      micromamba create -y -q -p "$work/host" -c conda-forge \
        "qt6-main=$(sed -n 's/^set(QT_REPO_MODULE_VERSION "\(.*\)")/\1/p' "$sources/qt6-base/.cmake.conf")"
      ;;
    qt6-base)
      # Debian leaves out the header for pen tablets, and its MinGW 10 lacks most of what screen readers need.
      fetch qt6-base && fetch mingw-w64
      sed -i 's/QT_CONFIG(tabletevent)\|QT_FEATURE_tabletevent/0/' "$sources"/qt6-base/src/plugins/platforms/windows/*.*
      install -D -m 644 -t "$work/newer-headers" "$sources"/mingw-w64/mingw-w64-headers/include/uiautomation*.h
      CPLUS_INCLUDE_PATH=$work/newer-headers with_qt -DINPUT_opengl=no \
        -DFEATURE_{network,sql,xml,dbus,concurrent,vulkan,testlib,direct2d1_1,system_zlib,pkg_config}=OFF \
        -DFEATURE_stack_{clash_protection,protector}=OFF # The first crashes this compiler, and the second needs a library.
      ;;
    qt6-svg | qt6-imageformats) with_qt ;;
    onednn)
      fetch onednn
      # It would compile the kernels that are switched off too, which takes a third of its time.
      find "$sources"/onednn/src/cpu/{x64,rnn} -name '*.cpp' -printf '%p\0' |
        { grep -zE 'cpu/(.*/)?(rnn/(cell|ref|jit|brgemm_cell|rnn_brgemm_utils)|lrn|prelu|shuffle)|(normalization|pool|softmax|resampling|reduction|deconvolution|uni_eltwise(_int)?[.]|uni_binary(_kernel)?[.]|_inner_product[.]|matmul[.]|xf16_sum)[^/]*$' || true; } |
        xargs -0 rm -f
      # Debian's patch asks for spdlog, which only a log that is switched off would use.
      install -D /dev/null "$prefix/lib/cmake/spdlog/spdlogConfig.cmake"
      with_cmake "$sources/onednn" -DDNNL_CPU_RUNTIME=SEQ -DDNNL_BUILD_{TESTS,EXAMPLES}=OFF -DONEDNN_BUILD_GRAPH=OFF \
        -DDNNL_ENABLE_{JIT_PROFILING,ITT_TASKS}=OFF -DDNNL_ENABLE_WORKLOAD=INFERENCE \
        '-DDNNL_ENABLE_PRIMITIVE=CONVOLUTION;REORDER' -DDNNL_ENABLE_PRIMITIVE_CPU_ISA=AVX512 \
        -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG"
      ;;
    protobuf)
      fetch protobuf "$(own_suite)"
      with_cmake "$sources/protobuf" -Dprotobuf_{BUILD_TESTS,BUILD_PROTOC_BINARIES,WITH_ZLIB}=OFF -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG"
      # Its package has no protoc, so CMake's own module is to find it, beside this system's.
      rm -r "$prefix/lib/cmake/protobuf"
      ;;
    flatbuffers)
      fetch flatbuffers "$(own_suite)"
      with_cmake "$sources/flatbuffers" -DFLATBUFFERS_BUILD_{TESTS,FLATC,FLATHASH}=OFF -DCMAKE_CXX_FLAGS_RELEASE="-O1 -w"
      ;;
    onnx)
      fetch onnx
      # A macro of Windows has the name of one of ONNX's types.
      sed -i '/OPTIONAL/d; /^#include <windows.h>/a #undef OPTIONAL' "$sources/onnx/onnx/common/path.h"
      with_cmake "$sources/onnx" -DONNX_CUSTOM_PROTOC_EXECUTABLE=/usr/bin/protoc -DPYTHON_EXECUTABLE=/usr/bin/python3 \
        -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG
      ;;
    graphviz) fetch graphviz && with_cmake "$here/graphviz" ;;
    libzip)
      fetch libzip
      with_cmake "$sources/libzip" -DBUILD_{TOOLS,REGRESS,OSSFUZZ,EXAMPLES,DOC}=OFF -DENABLE_{BZIP2,LZMA,ZSTD,WINDOWS_CRYPTO}=OFF
      # Its header takes it for a DLL.
      sed -i 's/^Cflags:/& -DZIP_STATIC/; s/^Libs:.*/& -lz/' "$prefix/lib/pkgconfig/libzip.pc"
      ;;
    headers) "$here/../install-headers.sh" "$sources" "$prefix" ;;
    *)
      # The others only need their extras switched off.
      fetch "$library"
      with_cmake "$sources/$library" -DFMT_{TEST,DOC}=OFF -DLEVELDB_BUILD_{TESTS,BENCHMARKS}=OFF -DJSON_BuildTests=OFF \
        -DBUILD_{PROGRAMS,EXAMPLES,GMOCK}=OFF -DLIBSAMPLERATE_EXAMPLES=OFF -DCLI11_BUILD_{TESTS,EXAMPLES,DOCS}=OFF \
        -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG"
      ;;
  esac
}

libraries=(host qt6-base qt6-svg qt6-imageformats qcustomplot onednn protobuf onnx flatbuffers graphviz libzip leveldb
  libsndfile libsamplerate fmtlib cli11 nlohmann-json3 headers googletest)
(($# < 3)) || libraries=("${@:3}")
for library in "${libraries[@]}"; do
  [[ ! -e $prefix/built/$library ]] || continue
  echo "Building $library for Windows"
  build_library
  touch "$prefix/built/$library"
done
