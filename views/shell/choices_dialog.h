#pragma once

#include "views/state/workspace.h"

class QWidget;

namespace ql {

/// Asks for what --outputs and --set give on the command line.
void askForChoices(Workspace& workspace, QWidget* parent);

/// A bar that shows while a quantizer's bit width is a placeholder without a value.
QWidget* makePlaceholderNotice(Workspace& workspace);

}  // namespace ql
