#pragma once

#include "core/formats/samples/labels/class_names.h"

namespace ql {

/// For each row's name, the folder that stands for its class, or nothing for a file that lies beside those.
/// Folders that all rows share, and "train" or "val", are passed over. Empty if there are no folders.
QStringList classFoldersOf(const std::vector<std::string>& rowNames);

}  // namespace ql
