# All targets share one include path, so the compiler accepts an include against the direction of the
# libraries. tools/lint/layering.py does not, and learns the direction from here.

# Says that `target` is made of the sources under `folder`.
function(ql_layer target folder)
  cmake_path(ABSOLUTE_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES QL_FOLDER ${folder})
  set_property(GLOBAL APPEND PROPERTY QL_LAYERS ${target})
endfunction()

# One line for each layer so far: its name, its folder, and what it links.
function(ql_write_layers)
  get_property(layers GLOBAL PROPERTY QL_LAYERS)
  set(lines "")
  foreach(layer ${layers})
    get_target_property(folder ${layer} QL_FOLDER)
    get_target_property(links ${layer} LINK_LIBRARIES)
    string(APPEND lines "${layer};${folder};${links}\n")
  endforeach()
  file(WRITE ${PROJECT_BINARY_DIR}/layers.txt "${lines}")
  file(GENERATE OUTPUT qt_widgets_folders.txt
       CONTENT "$<TARGET_PROPERTY:Qt6::Widgets,INTERFACE_INCLUDE_DIRECTORIES>")
endfunction()
