#pragma once

#include "core/analysis/model/open_model.h"
#include "core/report/tables/table.h"

/// What several tables share.
namespace ql {

/// The readable name, with the file's own behind it.
inline Cell nameCell(const OpenModel& model, NodeId node) {
  return Cell(model.names.ofNode(node)).withHover(model.graph().labelOf(node));
}
inline Cell nameCell(const OpenModel& model, ValueId value) {
  return value == kNone ? Cell("")
                        : Cell(model.names.ofValue(value)).withHover(model.graph().values[value].name);
}

/// "name", "node" and "op", for items that have a `node` of the model.
template <class Item>
void addNodeColumns(TableOf<Item>& table, const OpenModel* model) {
  table.add("name", tr("Node"), Unit::Name, Detail::Brief,
            [=](const Item& item) { return nameCell(*model, item.node); });
  table.data("node", [=](const Item& item) { return model->graph().labelOf(item.node); });
  table.add("op", tr("Operator"), Unit::Text, Detail::Brief,
            [=](const Item& item) { return model->graph().nodes[item.node].op; });
}

}  // namespace ql
