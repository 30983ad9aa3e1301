#pragma once

#include "views/state/workspace.h"

class QWidget;

namespace ql {

/// A bar that says where a reopened comparison comes from, and what became of its files.
QWidget* makeSavedNotice(Workspace& workspace);

/// In place of the pages: the results of a saved comparison whose models changed or are gone.
QWidget* makeStoredView(Workspace& workspace);

}  // namespace ql
