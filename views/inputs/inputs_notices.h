#pragma once

#include "views/state/workspace.h"

class QWidget;

namespace ql {

/// Bars for the top of the window: one while a sample is examined alone, and one when images were
/// prepared by default, which is only a guess.
QWidget* makeInputsNotices(Workspace& workspace);

}  // namespace ql
