cmake_minimum_required(VERSION 3.25)
project(QuantLens VERSION 0.1.0 LANGUAGES CXX)

option(QUANTLENS_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/layers.cmake)
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(core)
add_subdirectory(resources)
add_subdirectory(views)
add_subdirectory(app)
add_subdirectory(packaging)
ql_write_layers()

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
