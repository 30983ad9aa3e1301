# The harness is itself left without instrumentation, which would slow it and steer the fuzzer by its paths.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(ql_fuzz STATIC ${sources})
ql_compile_in_batches(ql_fuzz)
target_link_libraries(ql_fuzz PUBLIC ql_test_support ONNX::onnx protobuf::libprotobuf
                      PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(ql_fuzz SYSTEM PRIVATE $<TARGET_PROPERTY:ql_formats,QL_SCHEMA_FOLDERS>)
target_compile_options(ql_fuzz PRIVATE -fno-sanitize=all)

add_executable(fuzz_tests programs/replay_test.cpp)
target_link_libraries(fuzz_tests PRIVATE ql_fuzz GTest::gtest_main)
add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1)
set_tests_properties(fuzz PROPERTIES TIMEOUT 900)

# Every build compiles libFuzzer's entry points, so that they cannot rot; the address build links them.
add_library(ql_fuzzer OBJECT programs/fuzzer.cpp)
target_link_libraries(ql_fuzzer PUBLIC ql_fuzz)
add_dependencies(tests fuzz_tests ql_fuzzer)
if(QUANTLENS_SANITIZE STREQUAL address)
  add_executable(quantlens-fuzz)
  target_link_libraries(quantlens-fuzz PRIVATE ql_fuzzer)
  target_link_options(quantlens-fuzz PRIVATE -fsanitize=fuzzer)
endif()
