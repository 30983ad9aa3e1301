set(schema_folder ${CMAKE_CURRENT_BINARY_DIR}/tensorflow_schema)
file(MAKE_DIRECTORY ${schema_folder})
add_custom_command(
  OUTPUT ${schema_folder}/tensorflow.pb.cc ${schema_folder}/tensorflow.pb.h
  COMMAND protobuf::protoc --cpp_out=${schema_folder} -I${CMAKE_CURRENT_LIST_DIR} tensorflow.proto
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/tensorflow.proto)
target_sources(ql_formats PRIVATE ${schema_folder}/tensorflow.pb.cc ${schema_folder}/tensorflow.pb.h)
target_include_directories(ql_formats SYSTEM PRIVATE ${schema_folder})
set_property(TARGET ql_formats APPEND PROPERTY QL_SCHEMA_FOLDERS ${schema_folder})
