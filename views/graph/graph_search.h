#pragma once

#include <QWidget>

#include "core/match/sided.h"

class QLabel;
class QLineEdit;

namespace ql {

class GraphPane;

/// Marks the cards that match as one types. Enter and Down go to the next, Shift+Enter and Up to the one
/// before.
class GraphSearch : public QWidget {
 public:
  explicit GraphSearch(const Sided<GraphPane*>& panes);

 private:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void search();
  void showFirst();
  void step(int by);
  void showCount();

  Sided<GraphPane*> panes_;
  QLineEdit* field_;
  QLabel* count_;
  std::vector<std::pair<Side, int>> hits_;  ///< Cards.
  int chosen_ = -1;
};

}  // namespace ql
