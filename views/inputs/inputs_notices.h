#pragma once

#include "views/state/workspace.h"
#include "views/theme/theme.h"

class QWidget;

namespace ql {

Tone toneOf(const InputNotices& notices);
/// One to a line, warnings first.
QString textOf(InputNotices notices);

/// Bars for the top of the window: one while a sample is examined alone, and one with what there is
/// to say of the inputs and labels.
QWidget* makeInputsNotices(Workspace& workspace);

}  // namespace ql
