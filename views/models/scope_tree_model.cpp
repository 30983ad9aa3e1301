#include "views/models/scope_tree_model.h"

#include <array>

#include "views/theme/text.h"
#include "views/theme/theme.h"

namespace ql {

void ScopeTreeModel::setTree(std::shared_ptr<const CheckpointCheck> check,
                             std::shared_ptr<const ScopeTree> tree) {
  beginResetModel();
  check_ = std::move(check);
  tree_ = std::move(tree);
  endResetModel();
}

const VariableProblem& ScopeTreeModel::problemAt(const QModelIndex& index) const {
  return check_->problems[nodeAt(index).problem];
}

QModelIndex ScopeTreeModel::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent) ? createIndex(row, column, nodeAt(parent).children[row])
                                       : QModelIndex();
}

QModelIndex ScopeTreeModel::parent(const QModelIndex& child) const {
  const int id = child.isValid() ? nodeAt(child).parent : 0;
  return id > 0 ? createIndex(tree_->nodes[id].row, 0, id) : QModelIndex();
}

int ScopeTreeModel::rowCount(const QModelIndex& parent) const {
  return tree_ && parent.column() <= 0 ? static_cast<int>(nodeAt(parent).children.size()) : 0;
}

QString ScopeTreeModel::textAt(const QModelIndex& index) const {
  const ScopeTree::Node& node = nodeAt(index);
  const VariableProblem& problem = problemAt(index);
  switch (index.column()) {
    case kName:
      return qs(node.label);
    case kKind:
      return node.isVariable ? qs(titleOf(problem.kind)) : qtr("Variables: {}", node.variables);
    case kShape:
      return node.isVariable ? qs(problem.shapeText()) : QString();
    default:
      if (node.isVariable) return qs(problem.partner);
      return problem.problem == Problem::Unused ? qtr("{} of {} used", node.paired, node.variables)
                                                : qtr("{} of {} found", node.paired, node.variables);
  }
}

QStringList ScopeTreeModel::namesBelow(const QModelIndex& index) const {
  if (nodeAt(index).isVariable) return {qs(problemAt(index).name)};
  const QModelIndex scope = index.siblingAtColumn(0);
  QStringList names;
  for (int row = 0; row < rowCount(scope); ++row) names << namesBelow(this->index(row, 0, scope));
  return names;
}

QVariant ScopeTreeModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const ScopeTree::Node& node = nodeAt(index);
  const bool isName = index.column() == kName;
  if (role == Qt::DisplayRole) return textAt(index);
  if (role == Qt::ToolTipRole)
    return plainTooltip(isName && node.isVariable ? qs(problemAt(index).name) : textAt(index));
  if (role == Qt::ForegroundRole && !isName)
    return index.column() == kAfterRenaming && node.paired == node.variables ? colors().good : colors().muted;
  if (node.parent != 0 || !isName) return {};
  constexpr std::array kTones{Tone::Danger, Tone::Note, Tone::Good};
  if (role == Qt::DecorationRole) return iconOf(kTones.at(static_cast<int>(problemAt(index).harm)));
  return role == Qt::FontRole ? scaledFont(1, QFont::DemiBold) : QVariant();
}

QVariant ScopeTreeModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array kTitles{trLater("Variable"), trLater("Kind"), trLater("Shape"),
                               trLater("After renaming")};
  if (orientation != Qt::Horizontal || role != Qt::DisplayRole || section < 0 || section >= kColumns)
    return {};
  return qtr(kTitles.at(section));
}

}  // namespace ql
