#pragma once

#include "views/state/workspace.h"

namespace ql {

/// A bar that says when the figures on show are only the first ones of a run.
QWidget* makeRunNotice(Workspace& workspace);

}  // namespace ql
