ql_library(ql_views . USES ql_report Qt6::Widgets PRIVATE Qt6::Svg Qt6::PrintSupport
           QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(ql_views PROPERTIES AUTOMOC ON)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB theme_files CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/style.qss)
qt_add_resources(ql_views theme PREFIX / BASE ${resources} FILES ${theme_files})
