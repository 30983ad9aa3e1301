# Optimization is chosen per target: only the arithmetic earns its compile time.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
set(QL_HOT_FLAGS -O2 -ftree-vectorize -fopenmp-simd -fno-math-errno -fno-trapping-math
                 $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
include(cmake/sanitizers.cmake)

add_library(ql_options INTERFACE)
target_include_directories(ql_options INTERFACE ${PROJECT_SOURCE_DIR})
# Fused multiply-adds would make roundings depend on the processor.
target_compile_options(ql_options INTERFACE -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                       -ffp-contract=off $<$<BOOL:${QUANTLENS_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It warns of every reference that comes from a call with a temporary argument, such as a key.
  target_compile_options(ql_options INTERFACE -Wno-dangling-reference)
endif()

# Compiles the sources of each folder together, a few at a time: most of a file's compile time goes
# to the headers and templates that it shares with its neighbours. So a name that is private to a file
# must still be unique in its folder. -DQUANTLENS_BATCH=1 compiles each file alone.
set(QUANTLENS_BATCH 12 CACHE STRING "Sources to compile as one")
function(ql_compile_in_batches target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(APPEND in_${folder} ${source})
    list(LENGTH in_${folder} count)
    math(EXPR batch "(${count} - 1) / ${QUANTLENS_BATCH}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# ql_library(NAME FOLDER [HOT] [USES ...] [PRIVATE ...]) builds every source under FOLDER.
# USES are the libraries its headers need. HOT marks code that loops over tensors.
function(ql_library name folder)
  cmake_parse_arguments(ARG "HOT" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  add_library(${name} STATIC ${sources})
  ql_compile_in_batches(${name})
  ql_layer(${name} ${folder})
  target_link_libraries(${name} PUBLIC ql_options ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  if(ARG_HOT)
    target_compile_options(${name} PRIVATE ${QL_HOT_FLAGS})
  endif()
endfunction()
