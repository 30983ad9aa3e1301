find_package(GTest QUIET)
if(NOT GTest_FOUND)
  return()  # The product builds without it; ./dev test installs it.
endif()

add_compile_options(-O0)
add_custom_target(tests)

ql_library(ql_test_support support USES ql_report GTest::gtest PRIVATE Qt6::Core ${FLATBUFFERS_LIBRARY})
target_compile_definitions(ql_test_support PRIVATE QUANTLENS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program for each folder of core/ and for each format below formats/ and lowering/, so that
# work on one part rebuilds only that part's tests.
file(GLOB_RECURSE core_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} core/*_test.cpp)
list(TRANSFORM core_tests REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ql_test_support GTest::gtest_main Qt6::Core ONNX::onnx
                        protobuf::libprotobuf)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  add_dependencies(tests ${name}_tests)
endforeach()

target_link_libraries(core_formats_samples_tests PRIVATE Qt6::Gui)

if(WIN32)
  return()  # The others need signals, limits on a process or an X server.
endif()

find_package(Qt6 REQUIRED COMPONENTS Test)
add_subdirectory(structure)
add_subdirectory(fuzz)

# These run the real quantlens-cli.
foreach(name cli device limits outputs)
  add_executable(app_${name}_tests app/${name}_test.cpp)
  target_link_libraries(app_${name}_tests PRIVATE ql_test_support GTest::gtest_main Qt6::Core)
  target_compile_definitions(app_${name}_tests PRIVATE QUANTLENS_CLI="$<TARGET_FILE:quantlens-cli>")
  add_dependencies(app_${name}_tests quantlens-cli)
  add_test(NAME app_${name} COMMAND app_${name}_tests --gtest_brief=1)
  add_dependencies(tests app_${name}_tests)
endforeach()
target_link_libraries(app_limits_tests PRIVATE ql_fuzz)
target_compile_definitions(app_limits_tests PRIVATE QUANTLENS_SANITIZED=$<BOOL:${QUANTLENS_SANITIZE}>)

# Each file of views/ is one Qt Test program. They need no display, but for the journeys, whose drags
# need an X server.
ql_library(ql_view_driver views/driver USES ql_views ql_test_support Qt6::Test)
add_library(ql_qt_queue OBJECT sanitizers/qt_queue.cpp)
target_link_libraries(ql_qt_queue PRIVATE ql_options Qt6::Core)
if(QUANTLENS_SANITIZE STREQUAL thread)
  add_dependencies(ql_view_driver ql_qt_queue)
  target_link_libraries(ql_view_driver INTERFACE $<TARGET_OBJECTS:ql_qt_queue>)
  target_link_options(ql_view_driver INTERFACE
    LINKER:--wrap=_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv)
endif()
file(GLOB view_tests CONFIGURE_DEPENDS views/*_test.cpp)
foreach(source ${view_tests})
  cmake_path(GET source STEM stem)
  string(REGEX REPLACE "(.*)_test" "views_\\1" name ${stem})
  add_executable(${name}_tests ${source})
  set_target_properties(${name}_tests PROPERTIES AUTOMOC ON)
  target_link_libraries(${name}_tests PRIVATE ql_view_driver)
  add_dependencies(${name}_tests quantlens quantlens-cli)
  if(name STREQUAL views_journeys)
    add_test(NAME ${name} COMMAND xvfb-run -a -s "-screen 0 1600x900x24" $<TARGET_FILE:${name}_tests> -platform xcb)
  else()
    add_test(NAME ${name} COMMAND ${name}_tests)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen)
  add_dependencies(tests ${name}_tests)
endforeach()

# Each file of benchmarks/ is one program, which ./dev bench runs.
file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
foreach(source ${benchmarks})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ql_view_driver)
endforeach()

# oneDNN picks its code by processor, and a newer one can hide an inexact result.
if(TARGET core_kernels_tests)
  add_test(NAME core_kernels_avx2 COMMAND core_kernels_tests --gtest_brief=1)
  set_tests_properties(core_kernels_avx2 PROPERTIES ENVIRONMENT DNNL_MAX_CPU_ISA=AVX2)
endif()
