#pragma once

#include "core/report/tables/tables.h"
#include "views/graph/graph_view.h"
#include "views/state/workspace.h"

namespace ql {

/// The model as written, each node in the colour of its partition. It is laid out only while it is on show.
class PartitionGraph : public QWidget {
 public:
  explicit PartitionGraph(Workspace& workspace);
  /// Null clears it.
  void setCoverage(CoveragePtr coverage);

 private:
  void showEvent(QShowEvent* event) override;
  void draw();
  void followSelection();
  void focusOn(NodeId node, bool highlight);

  Workspace& workspace_;
  GraphView* view_;
  CoveragePtr coverage_;
  CoveragePtr drawn_;
};

}  // namespace ql
