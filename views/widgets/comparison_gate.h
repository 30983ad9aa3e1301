#pragma once

#include "views/state/workspace.h"
#include "views/widgets/parts.h"

namespace ql {

/// Shows `content` while there is a comparison. Otherwise it says why there is none, and offers to start one.
QWidget* behindComparison(Workspace& workspace, QLayout* content);

}  // namespace ql
