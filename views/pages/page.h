#pragma once

#include <QWidget>

#include "views/state/workspace.h"

namespace ql {

/// A page is made once, with the window and before anything is open, and then follows the workspace.
/// Put kPageMargin around its content, and build it from views/widgets.
using Page = QWidget;

struct PageEntry {
  const char* key;  ///< For --page, and the name of its icon and of its widget.
  const char* title;
  Page* (*make)(Workspace& workspace);
  /// The page is offered only while this holds.
  bool (*available)(const Documents& documents);
  bool withInspector = true;
};

/// In the order of the side bar. A new page is one more row.
const std::vector<PageEntry>& pageTable();

}  // namespace ql
