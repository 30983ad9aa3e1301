# Nothing refers to a resource by symbol, so a linker would drop it from a static library.
qt_add_resources(example_source example.qrc)
add_library(ql_example OBJECT ${example_source})
target_link_libraries(ql_example PRIVATE Qt6::Core)
target_link_libraries(ql_formats INTERFACE ql_example $<TARGET_OBJECTS:ql_example>)
