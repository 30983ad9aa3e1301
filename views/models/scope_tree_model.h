#pragma once

#include <QAbstractItemModel>

#include <memory>

#include "core/analysis/checkpoint/scope_tree.h"

namespace ql {

class ScopeTreeModel : public QAbstractItemModel {
 public:
  enum Column : std::uint8_t { kName, kKind, kShape, kAfterRenaming, kColumns };
  using QAbstractItemModel::QAbstractItemModel;

  /// Both may be null.
  void setTree(std::shared_ptr<const CheckpointCheck> check, std::shared_ptr<const ScopeTree> tree);
  /// The row's variable, or the first one below it.
  const VariableProblem& problemAt(const QModelIndex& index) const;
  /// The full name of the row's variable, or of each below it.
  QStringList namesBelow(const QModelIndex& index) const;

  QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& /*parent*/ = {}) const override { return kColumns; }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  const ScopeTree::Node& nodeAt(const QModelIndex& index) const { return tree_->nodes[index.internalId()]; }
  QString textAt(const QModelIndex& index) const;

  std::shared_ptr<const CheckpointCheck> check_;
  std::shared_ptr<const ScopeTree> tree_;
};

}  // namespace ql
