ql_library(ql_views ${CMAKE_CURRENT_SOURCE_DIR} USES ql_report Qt6::Widgets PRIVATE Qt6::Svg Qt6::PrintSupport
           QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(ql_views PROPERTIES AUTOMOC ON)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB theme_files CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/style.qss)
qt_add_resources(ql_views theme PREFIX / BASE ${resources} FILES ${theme_files})

file(GLOB catalogues CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/translations/*.po)
foreach(catalogue ${catalogues})
  cmake_path(GET catalogue STEM language)
  set(compiled ${CMAKE_CURRENT_BINARY_DIR}/${language}.qm)
  add_custom_command(OUTPUT ${compiled} DEPENDS ${catalogue}
                     COMMAND ${LRELEASE} -silent -nounfinished ${catalogue} -qm ${compiled})
  list(APPEND compiled_catalogues ${compiled})
endforeach()
qt_add_resources(ql_views translations PREFIX /translations BASE ${CMAKE_CURRENT_BINARY_DIR}
                 FILES ${compiled_catalogues})
