#pragma once

#include "views/state/documents.h"
#include "views/state/jobs.h"
#include "views/state/selection.h"

namespace ql {

/// All that one window knows. Pages watch this, and never each other.
class Workspace : public QObject {
  Q_OBJECT

 public:
  Jobs jobs;
  Documents documents{jobs};
  Selection selection{documents};

  /// By the key in pageTable().
  void showPage(const QString& key) { emit pageRequested(key); }

 signals:
  void pageRequested(const QString& key);
};

}  // namespace ql
