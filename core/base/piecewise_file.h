#pragma once

#include <functional>

#include "core/base/files.h"

namespace ql {

using ByteSink = std::function<void(std::string_view)>;
/// Hands its pieces to the sink.
using PiecewiseContent = std::function<void(const ByteSink&)>;

PiecewiseContent inOnePiece(std::string content);
std::string wholeOf(const PiecewiseContent& content);

/// writeFileAtomically() for content that is too large to hold.
void writeFileInPieces(const Path& path, const PiecewiseContent& produce);

}  // namespace ql
