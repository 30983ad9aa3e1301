# -DQUANTLENS_SANITIZE=address or thread, with Clang. The address build also serves the fuzzer.
set(QUANTLENS_SANITIZE "" CACHE STRING "address (with undefined behaviour and libFuzzer), thread, or nothing")
if(NOT QUANTLENS_SANITIZE)
  return()
endif()

if(QUANTLENS_SANITIZE STREQUAL address)
  set(sanitizer_flags -fsanitize=address,undefined)
  set(ignored ${PROJECT_SOURCE_DIR}/tests/sanitizers)
  # A null pointer faults anyway, and checking each use of one costs much compile time.
  add_compile_options(${sanitizer_flags} -fno-sanitize=null,object-size,function,vptr -D_GLIBCXX_ASSERTIONS
                      -fsanitize-ignorelist=${ignored}/unchecked.txt)
  set(QL_COVERAGE_FLAGS -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth
                        -fsanitize-coverage-ignorelist=${ignored}/uncovered.txt)
  # Tracing each comparison would make the loops over tensors many times slower.
  set(QL_HOT_FLAGS -O1 -fno-sanitize-coverage=trace-cmp)
elseif(QUANTLENS_SANITIZE STREQUAL thread)
  set(sanitizer_flags -fsanitize=thread)
  add_compile_options(${sanitizer_flags})
  set(QL_HOT_FLAGS -O0)
else()
  message(FATAL_ERROR "QUANTLENS_SANITIZE is address or thread, not ${QUANTLENS_SANITIZE}")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only -fno-omit-frame-pointer")
# Clang warns of what libstdc++ 12 does inside stable_sort.
add_compile_options(-Wno-deprecated-declarations)
add_link_options(${sanitizer_flags})

# Debian's oneDNN runs on GCC's OpenMP library, so that is the one to tell how many threads it has.
set(OpenMP_CXX_FLAGS -fopenmp=libgomp)
set(OpenMP_CXX_LIB_NAMES gomp)
set(OpenMP_gomp_LIBRARY gomp)
