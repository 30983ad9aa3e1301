#pragma once

#include "views/graph/graph_view.h"

namespace ql {

/// The file's own name for what was hit. Empty where nothing was.
QString fullNameOf(const Sheet& sheet, const GraphHit& hit);
/// A few lines of plain text, for a tooltip and for screen readers.
QString describe(const Sheet& sheet, const GraphHit& hit);

}  // namespace ql
