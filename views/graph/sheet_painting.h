#pragma once

#include "views/graph/sheet.h"

class QPainter;

namespace ql {

class QtCanvas;

/// What stands out in a pane, by item.
struct Highlights {
  int current = kNone;
  bool currentIsPartner = false;  ///< The selection itself is in the other pane.
  std::vector<int> related;       ///< Others of the same layer.
  std::vector<bool> found;        ///< Empty unless a search is on.
};

/// Paints `area` of the sheet in as much detail as `zoom` lets one read. The painter is already scaled.
void paintSheet(QPainter& painter, QtCanvas& canvas, const Sheet& sheet, const Highlights& highlights,
                const layout::Rect& area, double zoom);

}  // namespace ql
