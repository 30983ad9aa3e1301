#pragma once

#include <QFrame>

#include "views/state/workspace.h"

class QScrollArea;
class QTabBar;
class QVBoxLayout;

namespace ql {

/// Everything about the selection, beside whichever page is shown.
class Inspector : public QFrame {
 public:
  explicit Inspector(Workspace& workspace);

 private:
  enum Tab : std::uint8_t { kErrorTab, kNodeTab, kWeightsTab };

  void showEvent(QShowEvent* event) override;
  void invalidate();
  void rebuild();
  void addIdentity();
  void addPartner();
  void fillBody();
  void addOverview();

  Workspace& workspace_;
  QVBoxLayout* header_;
  QTabBar* tabs_;
  QVBoxLayout* body_;
  QScrollArea* scroller_;
  int chosenTab_ = kErrorTab;  ///< The user's choice, which outlasts selections that lack that tab.
  bool stale_ = true;
};

}  // namespace ql
