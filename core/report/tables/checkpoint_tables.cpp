#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/report/tables/tables.h"

namespace ql {
namespace {

using enum Unit;
using enum Detail;

/// Of a variable, or of a group of them.
template <class Item>
void addHarmColumns(TableOf<Item>& table) {
  const auto wordCell = [](auto word) { return Cell(keyOf(word)).shownAs(titleOf(word)); };
  table.add("harm", tr("Harm"), Word, Brief, [=](const Item& item) { return wordCell(item.harm); });
  table.add("problem", tr("Problem"), Word, Brief, [=](const Item& item) { return wordCell(item.problem); });
  table.add("kind", tr("Kind"), Word, Brief, [=](const Item& item) { return wordCell(item.kind); });
}

}  // namespace

Table variableTable(const std::shared_ptr<const CheckpointCheck>& check) {
  using V = const VariableProblem&;
  TableOf table(tr("Variables"), check->problems, check);
  table.leadingKeys = "name problem harm kind model_shape checkpoint_shape after_rename";
  table.add("name", tr("Variable"), Name, Brief, [](V v) { return v.name; });
  addHarmColumns(table);
  table.data("model_shape", [](V v) { return v.wantedShape; });
  table.data("checkpoint_shape", [](V v) { return v.storedShape; });
  table.add("", tr("Shape"), Text, Usual, [](V v) { return v.shapeText(); });
  table.add("after_rename", tr("After renaming"), Name, Usual,
            [](V v) { return v.partner.empty() ? Cell() : Cell(v.partner); });
  table.data("model_type", [](V v) { return v.wantedType.empty() ? Cell() : Cell(v.wantedType); });
  table.data("checkpoint_type", [](V v) { return v.storedType.empty() ? Cell() : Cell(v.storedType); });
  return table;
}

Table variableGroupTable(const std::shared_ptr<const CheckpointCheck>& check) {
  using G = const ProblemGroup&;
  TableOf table(tr("Variables, by harm"), check->groups, check);
  addHarmColumns(table);
  table.add("variables", tr("Variables"), Count, Brief, [](G g) { return g.count; });
  table.add("recovered", tr("Paired by renaming"), Count, Usual, [](G g) { return g.recovered; });
  table.columns.push_back({"example", tr("For example"), Name, Brief, [check](int item) {
                             std::size_t first = 0;
                             for (int earlier = 0; earlier < item; ++earlier)
                               first += check->groups[earlier].count;
                             return check->problems[first].name;
                           }});
  return table;
}

Table renameTable(const std::shared_ptr<const CheckpointCheck>& check) {
  using R = const Rename&;
  TableOf table(tr("Renames, from the model's names to the checkpoint's"), check->renames, check);
  table.add("", tr("Rename"), Name, Brief, [](R r) { return r.sentence(); });
  table.data("from", [](R r) { return r.from; });
  table.data("to", [](R r) { return r.to; });
  table.data("recovers", [](R r) { return r.recovers; });
  table.data("recovers_mid_name", [](R r) { return r.recoversMidName; });
  table.data("shapes_checked", [](R r) { return r.shapesChecked; });
  table.data("inside", [](R r) { return r.inside; });
  return table;
}

}  // namespace ql
