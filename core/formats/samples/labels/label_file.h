#pragma once

#include "core/formats/samples/labels/class_names.h"

namespace ql {

/// The labels of the rows so named, from a text or JSON file that has one of: a class for each row, in
/// order; a table of names or ids and classes; or the model's classes in order, for rows in class folders.
/// Messages name the line, but not the file.
FoundLabels readLabelFile(const Path& path, const std::vector<std::string>& rowNames,
                          const ModelClasses& classes);

}  // namespace ql
