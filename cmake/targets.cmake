# Optimization is chosen per target: only the arithmetic earns its compile time.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

add_library(ql_options INTERFACE)
target_include_directories(ql_options INTERFACE ${PROJECT_SOURCE_DIR})
# Fused multiply-adds would make roundings depend on the processor.
target_compile_options(ql_options INTERFACE -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                       -ffp-contract=off $<$<BOOL:${QUANTLENS_WERROR}>:-Werror>)

# ql_library(NAME FOLDER [HOT] [USES ...] [PRIVATE ...]) builds every source under FOLDER.
# USES are the libraries its headers need. HOT marks code that loops over tensors.
function(ql_library name folder)
  cmake_parse_arguments(ARG "HOT" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ql_options ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  if(ARG_HOT)
    target_compile_options(${name} PRIVATE -O2 -ftree-vectorize -fopenmp-simd -fno-math-errno -fno-trapping-math
                           $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
  endif()
endfunction()
