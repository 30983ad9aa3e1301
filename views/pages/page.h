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
  const char* question;  ///< That it answers. Neighbours with the same one are listed under it.
  Page* (*make)(Workspace& workspace);
  /// The page can be shown only while this holds.
  bool (*available)(const Documents& documents);
  bool withInspector = true;
  /// It is left out of the side bar unless this holds too. May be null.
  bool (*hasNews)(const Documents& documents) = nullptr;
};

/// In the order of the side bar. A new page is one more row.
const std::vector<PageEntry>& pageTable();

}  // namespace ql
