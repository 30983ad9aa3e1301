#pragma once

#include <QWidget>

#include "views/state/settings.h"
#include "views/state/workspace.h"

class QVBoxLayout;

namespace ql {

/// What the window shows while nothing is open.
class StartPage : public QWidget {
 public:
  explicit StartPage(Workspace& workspace);
  void setRecentPairs(const std::vector<RecentPair>& pairs);

 private:
  Workspace& workspace_;
  QVBoxLayout* recent_;
};

}  // namespace ql
