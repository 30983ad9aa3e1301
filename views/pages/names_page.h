#pragma once

#include "views/pages/page.h"

class QCheckBox;
class QComboBox;
class QLineEdit;
class QVBoxLayout;

namespace ql {

class Banner;
class TableView;
struct NameOrigins;
struct Origin;

/// Each node's readable name, what its own name tells, and where an original name went.
class NamesPage : public Page {
 public:
  explicit NamesPage(Workspace& workspace);

 private:
  Side side() const;
  void trace();
  void search();
  void list(const std::vector<NodeId>& nodes);
  void followSelection();
  void explain(NodeId node);
  QLayout* entryFor(const Origin& origin);

  Workspace& workspace_;
  QComboBox* side_;
  QCheckBox* helpers_;
  QLineEdit* query_;
  Banner* answer_;
  TableView* table_;
  QVBoxLayout* details_;
  std::shared_ptr<const NameOrigins> names_;
  NodeId firstListed_;
};

}  // namespace ql
