add_compile_options(${QL_COVERAGE_FLAGS})

# A library may include only from those that it USES, however indirectly. ./dev lint checks that.
ql_library(ql_base base USES fmt::fmt Threads::Threads PRIVATE Qt6::Core)
target_compile_definitions(ql_base PRIVATE QUANTLENS_VERSION="${PROJECT_VERSION}")
if(QUANTLENS_SANITIZE STREQUAL address)
  target_compile_definitions(ql_base PRIVATE QUANTLENS_EXACT_BLOCKS)
endif()
# The macros of windows.h must reach no other source.
set_source_files_properties(base/system.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(WIN32)
  enable_language(RC)
  add_library(ql_manifest OBJECT ${PROJECT_SOURCE_DIR}/packaging/windows/manifest.rc)
  target_include_directories(ql_manifest PRIVATE ${PROJECT_SOURCE_DIR}/packaging/windows)
  target_link_libraries(ql_base INTERFACE ql_manifest $<TARGET_OBJECTS:ql_manifest>)
  # The limits on nesting are set for stacks as large as Linux's.
  target_link_options(ql_base INTERFACE LINKER:--stack,0x800000)
endif()
ql_library(ql_tensor tensor HOT USES ql_base)
ql_library(ql_graph graph USES ql_tensor)

ql_library(ql_formats formats USES ql_graph PRIVATE Qt6::Core Qt6::Gui PkgConfig::LIBZIP ${LEVELDB_LIBRARY} ONNX::onnx protobuf::libprotobuf)
target_link_libraries(ql_formats PRIVATE PkgConfig::SOUND nlohmann_json::nlohmann_json)
include(formats/tensorflow/schema.cmake)
include(formats/tflite/schema.cmake)

ql_library(ql_kernels kernels HOT USES ql_tensor PRIVATE ${DNNL_LIBRARY} OpenMP::OpenMP_CXX)
# Their sums are a convolution's, whose last bits depend on the processor anyway.
set_source_files_properties(kernels/products/depthwise.cpp kernels/products/planar.cpp kernels/products/winograd.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -ffp-contract=fast)
ql_library(ql_runtime runtime HOT USES ql_graph)
ql_library(ql_lowering lowering USES ql_runtime ql_kernels)
ql_library(ql_match match USES ql_runtime ql_kernels)
ql_library(ql_stats stats HOT USES ql_tensor)

ql_library(ql_analysis analysis USES ql_formats ql_lowering ql_match ql_stats PRIVATE Qt6::Core nlohmann_json::nlohmann_json)
file(GLOB target_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/targets/*.json)
qt_add_resources(ql_analysis targets PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${target_files})
qt_add_resources(ql_analysis runtimes PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
                 FILES ${PROJECT_SOURCE_DIR}/resources/runtimes/run_model.py)

ql_library(ql_repair repair USES ql_analysis PRIVATE Qt6::Core)
# Qt would take the word "slots" for its own.
target_compile_definitions(ql_repair PRIVATE QT_NO_KEYWORDS)
ql_library(ql_layout layout USES ql_analysis PRIVATE Qt6::Core PkgConfig::GRAPHVIZ)
if(QUANTLENS_DOT_PLUGIN)
  target_link_libraries(ql_layout PRIVATE ${QUANTLENS_DOT_PLUGIN})
  target_compile_definitions(ql_layout PRIVATE QUANTLENS_LINKS_DOT)
endif()
ql_library(ql_request request USES ql_layout ql_repair PRIVATE Qt6::Core nlohmann_json::nlohmann_json)
ql_library(ql_report report USES ql_request PRIVATE Qt6::Core Qt6::Gui nlohmann_json::nlohmann_json)
# The report of a large graph has millions of values, and the library checks its own state at each.
foreach(library ql_request ql_report)
  target_compile_definitions(${library} PRIVATE NDEBUG)
endforeach()
set_source_files_properties(request/spelling/report_text.cpp request/spelling/archive.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS -O2)
file(GLOB report_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/report/* ${PROJECT_SOURCE_DIR}/resources/advice/*.py)
qt_add_resources(ql_report report PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${report_files})
