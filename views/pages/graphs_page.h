#pragma once

#include "views/graph/graph_export.h"
#include "views/pages/page.h"

class QComboBox;
class QLabel;
class QMenu;

namespace ql {

class Card;
class GraphLegend;
class GraphPane;
class GraphView;

/// Both graphs side by side, over the SQNR chart.
class GraphsPage : public Page {
 public:
  explicit GraphsPage(Workspace& workspace);

 private:
  QLayout* makeToolBar();
  QLayout* makeFooter();
  QMenu* makeMenu();
  void linkPanes(Side side);

  void followDocuments();
  void applyOptions();
  void showNote();
  void follow(Side leader, double across);
  /// The one that was used last.
  GraphView& activeView() const;
  void stepThroughWorst(int by);
  void exportPicture(PictureFormat format);

  Workspace& workspace_;
  GraphOptions options_;  ///< With the mode that was chosen for a pair.
  Side active_ = Side::Quantized;
  Sided<GraphPane*> panes_;
  QComboBox* mode_ = nullptr;
  QAction* following_ = nullptr;
  std::vector<QWidget*> needComparison_;
  GraphLegend* legend_;
  QLabel* note_;
  Card* chart_;
};

}  // namespace ql
