#pragma once

#include <functional>

#include "core/base/files.h"

namespace ql {

using ByteSink = std::function<void(std::string_view)>;

/// writeFileAtomically() for content that is too large to hold: `produce` hands its pieces to the sink.
void writeFileInPieces(const Path& path, const std::function<void(const ByteSink&)>& produce);

}  // namespace ql
