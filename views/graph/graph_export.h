#pragma once

#include "views/graph/sheet.h"

class QFont;

namespace ql {

enum class PictureFormat : std::uint8_t { Svg, Png };

/// Writes the sheets whole and side by side, under their files' names and the legend. Any thread may call.
/// Throws an Error if the file cannot be written, or if a PNG would be too large to read.
void exportGraphs(const std::vector<SheetPtr>& sheets, const Path& path, PictureFormat format, Scheme scheme,
                  const QFont& font);

}  // namespace ql
