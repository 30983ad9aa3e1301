# The accessors of the TensorFlow Lite schema, and the schema itself as data, for reflection.
set(tflite_folder ${CMAKE_CURRENT_BINARY_DIR}/generated/tflite)
set(tflite_headers ${tflite_folder}/tflite_generated.h ${tflite_folder}/tflite_bfbs_generated.h)
add_custom_command(
  OUTPUT ${tflite_headers}
  COMMAND ${FLATC} --cpp --scoped-enums --binary --schema --bfbs-gen-embed --no-warnings -o ${tflite_folder}
          ${CMAKE_CURRENT_LIST_DIR}/tflite.fbs
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/tflite.fbs)
target_sources(ql_formats PRIVATE ${tflite_headers})
target_include_directories(ql_formats SYSTEM PRIVATE ${tflite_folder})
target_link_libraries(ql_formats PRIVATE ${FLATBUFFERS_LIBRARY})
set_property(TARGET ql_formats APPEND PROPERTY QL_SCHEMA_FOLDERS ${tflite_folder})
