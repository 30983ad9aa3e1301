#pragma once

#include "views/graph/sheet.h"

class QFont;

namespace ql {

enum class PictureFormat : std::uint8_t { Svg, Png };

/// A file with the sheets whole and side by side, under their files' names and the legend. Any thread may
/// call. Throws an Error if a PNG would be too large to read.
std::string pictureOf(const std::vector<SheetPtr>& sheets, PictureFormat format, Scheme scheme,
                      const QFont& font);

}  // namespace ql
