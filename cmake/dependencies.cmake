# Looks for everything before it gives up, so that one message names all that is missing.
set(missing "")
# ql_need(FOUND WHAT DEBIAN_PACKAGES), where FOUND names a variable.
macro(ql_need found what packages)
  if(NOT ${found})
    string(APPEND missing "  ${what} (Debian and Ubuntu: ${packages})\n")
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

find_package(Qt6 6.4 QUIET COMPONENTS Core Gui Widgets Svg PrintSupport)
ql_need(Qt6_FOUND "Qt 6.4 or later, with Svg" "qt6-base-dev qt6-svg-dev libgl-dev")
# Qt's CMake package for lrelease would bring in all of Qt's other tools.
find_program(LRELEASE lrelease HINTS ${QT6_INSTALL_PREFIX}/${QT6_INSTALL_BINS} ${QT_HOST_PATH}/lib/qt6/bin)
ql_need(LRELEASE "Qt's lrelease" qt6-l10n-tools)
if(Qt6_FOUND)
  find_package(QCustomPlotQt6 QUIET)
endif()
ql_need(QCustomPlotQt6_FOUND "QCustomPlot for Qt 6" libqcustomplot-dev)

find_package(fmt QUIET)
ql_need(fmt_FOUND fmt libfmt-dev)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # In older ones fmt/core.h has format(), and is far lighter.
endif()
find_package(CLI11 QUIET)
ql_need(CLI11_FOUND CLI11 libcli11-dev)
find_package(nlohmann_json QUIET)
ql_need(nlohmann_json_FOUND "nlohmann's JSON" nlohmann-json3-dev)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp)
ql_need(MUSTACHE_INCLUDE_DIR "Kainjow's Mustache" libkainjow-mustache-dev)
find_path(GEMMLOWP_INCLUDE_DIR gemmlowp/fixedpoint/fixedpoint.h)
ql_need(GEMMLOWP_INCLUDE_DIR gemmlowp libgemmlowp-dev)

# Only protobuf's own package knows of the Abseil that newer versions need. Debian ships none.
find_package(Protobuf QUIET CONFIG)
if(NOT Protobuf_FOUND)
  find_package(Protobuf QUIET)
endif()
if(TARGET protobuf::libprotobuf AND TARGET protobuf::protoc)
  set(has_protobuf TRUE)
  find_package(ONNX QUIET)
endif()
ql_need(has_protobuf "Protocol Buffers, with protoc" "libprotobuf-dev protobuf-compiler")
ql_need(ONNX_FOUND ONNX libonnx-dev)
if(TARGET onnx AND NOT TARGET ONNX::onnx)
  add_library(ONNX::onnx ALIAS onnx)
endif()

find_program(FLATC flatc)
ql_need(FLATC "FlatBuffers' flatc" flatbuffers-compiler)
find_library(FLATBUFFERS_LIBRARY flatbuffers)
ql_need(FLATBUFFERS_LIBRARY FlatBuffers libflatbuffers-dev)

# The CMake packages of oneDNN and libzip ask for files that Debian ships elsewhere.
find_library(DNNL_LIBRARY dnnl)
ql_need(DNNL_LIBRARY "oneDNN 2.6 or later" libdnnl-dev)
find_library(LEVELDB_LIBRARY leveldb)
ql_need(LEVELDB_LIBRARY LevelDB libleveldb-dev)
find_package(PkgConfig QUIET)
ql_need(PKG_CONFIG_FOUND pkg-config pkg-config)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBZIP QUIET IMPORTED_TARGET libzip)
  pkg_check_modules(SOUND QUIET IMPORTED_TARGET sndfile samplerate)
  pkg_check_modules(GRAPHVIZ QUIET IMPORTED_TARGET libgvc libcgraph)
endif()
ql_need(LIBZIP_FOUND libzip libzip-dev)
ql_need(SOUND_FOUND "libsndfile and libsamplerate" "libsndfile1-dev libsamplerate0-dev")
ql_need(GRAPHVIZ_FOUND Graphviz "libgraphviz-dev graphviz")
set(QUANTLENS_DOT_PLUGIN "" CACHE FILEPATH "Graphviz's dot plugin, to link it and not have Graphviz look for it")

if(missing)
  message(FATAL_ERROR "QuantLens needs these to build, and they were not found:\n${missing}")
endif()

# For those that have no CMake package to say where their headers are.
find_path(DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)
find_path(LEVELDB_INCLUDE_DIR leveldb/table.h REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/reflection.h REQUIRED)
include_directories(SYSTEM ${DNNL_INCLUDE_DIR} ${LEVELDB_INCLUDE_DIR} ${FLATBUFFERS_INCLUDE_DIR} ${GEMMLOWP_INCLUDE_DIR}
                    ${MUSTACHE_INCLUDE_DIR})
