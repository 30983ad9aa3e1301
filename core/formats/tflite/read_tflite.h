#pragma once

#include "core/graph/model.h"

namespace ql {

bool looksLikeTfLite(const Path& path);

/// Reads the signature that is served, or else the first subgraph, and the subgraphs that it calls.
Model readTfLite(const Path& path);
/// Throws if the file has no signature of that name.
Model readTfLiteSignature(const Path& path, const std::string& signature);

}  // namespace ql
