#pragma once

#include <QWidget>

#include "views/state/workspace.h"

namespace ql {

struct Report;

/// A page is made once, with the window and before anything is open, and then follows the workspace.
/// Put kPageMargin around its content, and build it from views/widgets.
class Page : public QWidget {
 public:
  /// Adds what this page worked out to a report that is being exported.
  virtual void addTo(Report& /*report*/) const {}
};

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
