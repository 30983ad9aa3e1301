# One program with every header of the product and every object of its libraries. Elsewhere a name that is
# defined twice goes unnoticed until the two meet: the linker takes the first, or merges inline members.
set(includes "")
# Qt makes macros of `emit` and `slots`, which core uses as names. So core comes first, and is kept free of them.
foreach(folder core views app)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.h)
  foreach(header ${headers})
    string(APPEND includes "#include \"${header}\"\n")
    if(folder STREQUAL core)
      string(APPEND includes "#undef emit\n#undef slots\n")
    endif()
  endforeach()
  if(folder STREQUAL core)
    string(APPEND includes "#define emit\n#define slots Q_SLOTS\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT every_name.cpp CONTENT "${includes}\nint main() {}\n")

get_property(libraries GLOBAL PROPERTY QL_LAYERS)
list(FILTER libraries INCLUDE REGEX "^ql_")
list(JOIN libraries "," whole)

add_executable(every_name ${CMAKE_CURRENT_BINARY_DIR}/every_name.cpp)
target_link_libraries(every_name PRIVATE ${libraries})
set_target_properties(every_name PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${whole}")
# For the headers that are private to a reader.
target_include_directories(every_name SYSTEM PRIVATE $<TARGET_PROPERTY:ql_formats,QL_SCHEMA_FOLDERS>)
target_link_libraries(every_name PRIVATE ONNX::onnx)
add_dependencies(tests every_name)
