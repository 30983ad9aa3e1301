file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp cli/*.h)
add_executable(quantlens-cli ${cli_sources})
target_link_libraries(quantlens-cli PRIVATE ql_report CLI11::CLI11 Qt6::Core)
install(TARGETS quantlens-cli)

file(GLOB gui_sources CONFIGURE_DEPENDS gui/*.cpp gui/*.h)
add_executable(quantlens ${gui_sources})
target_link_libraries(quantlens PRIVATE ql_views)
install(TARGETS quantlens)
