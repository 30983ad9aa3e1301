#pragma once

#include <QWidget>

#include "views/graph/graph_view.h"
#include "views/state/workspace.h"

class QLabel;
class QToolButton;

namespace ql {

class Banner;

/// One model's graph under its name. It has its sheet made off the GUI thread, and shows the selection or
/// its partner.
class GraphPane : public QWidget {
  Q_OBJECT

 public:
  GraphPane(Workspace& workspace, Side side);

  GraphView& view() const { return *view_; }
  /// Null until the current model has one.
  const SheetPtr& sheet() const { return view_->sheet(); }
  void setOptions(const GraphOptions& options);
  /// Dims all other cards. Nothing, for no search.
  void setFound(std::optional<std::vector<int>> cards);
  /// Opens the groups around a card, centres it and selects it.
  void chooseCard(int card);
  /// Where a partner should appear next: at this height, level with the selection.
  void alignWith(std::optional<double> y) { partnerY_ = y; }

 signals:
  void sheetChanged(bool anotherGraph);
  void foldingChanged(const ql::layout::Folding& folding);
  /// The selection is about to change, to something at this height in the view; and has changed.
  void choosing(double y);
  void chose();

 private:
  /// What to highlight, in words that outlast a new layout.
  struct Focus {
    NodeId node = kNone;
    ValueId value = kNone;
    bool isOutput = false;
    bool isPartner = false;
    bool operator==(const Focus&) const = default;
  };
  struct Level {
    std::shared_ptr<const Graph> graph;
    NodeId holder = kNone;  ///< In the level above.
    QString title;
  };

  void refresh();
  void adopt(const SheetPtr& sheet);
  void keepPlace(const Sheet& before);
  void showTitle();

  void followSelection();
  Focus focusOfCard(int card) const;
  int cardOf(const Focus& focus) const;
  void showFocus();
  void choose(const GraphHit& hit);

  void activate(const GraphHit& hit);
  void setOpen(int scope, bool open);
  void enter(NodeId node, const layout::Subgraph& subgraph);
  void leave();
  void closeGroupOrLeave();
  void showMenu(const GraphHit& hit, QPoint globalPosition);

  Workspace& workspace_;
  Side side_;
  SheetRequest wanted_;
  bool cancelled_ = false;  ///< No job is making what is wanted.
  GraphOptions options_;
  std::vector<Level> levels_;  ///< The subgraphs that were entered.

  Focus focus_;
  bool revealPending_ = false;
  bool choosing_ = false;
  std::optional<double> partnerY_;
  std::optional<std::vector<int>> found_;

  GraphView* view_;
  QToolButton* back_;
  QLabel* title_;
  QLabel* noPartner_;
  Banner* banner_;
};

}  // namespace ql
