#pragma once

#include <optional>

#include "core/graph/model.h"

namespace ql {

/// The format that a file's content suggests, without reading all of it. Throws if it cannot be opened.
std::optional<Format> detectModelFormat(const Path& path);

/// Throws an Error that names the file and the cause.
std::shared_ptr<const Model> readModel(const Path& path);

/// The same file under another of its signatures. A model that has none is handed back.
std::shared_ptr<const Model> readSignature(std::shared_ptr<const Model> model, const std::string& signature);

}  // namespace ql
