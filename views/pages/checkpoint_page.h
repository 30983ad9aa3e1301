#pragma once

#include "views/models/scope_tree_model.h"
#include "views/pages/page.h"

class QCheckBox;
class QLabel;
class QLineEdit;
class QTreeView;
class QVBoxLayout;

namespace ql {

/// Which variables of the model, or of a training log, will not load from the checkpoint.
class CheckpointPage : public Page {
 public:
  explicit CheckpointPage(Workspace& workspace);

  static bool isAvailable(const Documents& documents);

 private:
  QWidget* makeList();
  void showCheck();
  void askForWhatIsLacking(const QString& failure = {});
  void fillTree();
  Place placeOf(const QModelIndex& index) const;

  Workspace& workspace_;
  std::shared_ptr<const CheckpointCheck> check_;
  QLabel* files_;
  QVBoxLayout* verdict_;
  QWidget* list_ = nullptr;
  QLineEdit* filter_;
  QCheckBox* preview_;
  QTreeView* tree_;
  ScopeTreeModel* model_;
};

}  // namespace ql
