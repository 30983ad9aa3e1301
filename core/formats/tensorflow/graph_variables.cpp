#include "core/formats/tensorflow/graph_variables.h"

#include <QStringList>

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/formats/tensorflow/attributes.h"
#include "core/formats/tensorflow/flat_graph.h"
#include "core/formats/tensorflow/graph_file.h"

namespace ql::tf {
namespace {

constexpr std::int64_t kLargestInitialValue = 4096;

/// A key that a saver reads a variable from. `slice` is empty, or like "8 4 0,2:-".
struct Restore {
  std::string key;
  std::string slice;
  bool byMainSaver = false;
};

std::string stringAt(const FlatGraph& graph, const FlatNode& restore, std::size_t input, int index) {
  if (input >= restore.inputs.size()) return {};
  const auto& strings =
      graph.nodes[graph.sourceOf(restore.inputs[input]).node].attribute("value").tensor().string_val();
  // Trailing repeats of one string are left out of a file.
  return strings.empty() ? "" : strings[std::min(index, strings.size() - 1)];
}

/// The whole shape, then "start,length" or "-" for each axis.
void applySlice(const std::string& slice, GraphVariable& variable) {
  QStringList words = QString::fromStdString(slice).split(' ', Qt::SkipEmptyParts);
  if (words.isEmpty()) return;
  variable.offset.clear();
  for (const QString& extent : words.takeLast().split(':'))
    variable.offset.push_back(extent.section(',', 0, 0).toLongLong());
  variable.wholeShape.emplace();
  for (const QString& length : words) variable.wholeShape->push_back(length.toLongLong());
}

std::optional<Shape> shapeOf(const FlatNode& variable) {
  const TensorShape& shape = variable.attribute("shape").shape();
  const auto isFree = [](const TensorShape::Dim& dimension) { return dimension.size() < 0; };
  if (shape.unknown_rank() || std::any_of(shape.dim().begin(), shape.dim().end(), isFree)) return {};
  return knownShapeIn(shape);
}

bool trains(const FlatNode& node) {
  return node.op.starts_with("Apply") || node.op.starts_with("ResourceApply") || node.op.ends_with("Grad") ||
         (node.op.ends_with("Gradient") && node.op.starts_with("FakeQuant")) ||
         node.op.starts_with("AssignSub");
}

class VariableFinder {
 public:
  explicit VariableFinder(const MetaGraphDef& meta) : graph_(meta.graph_def()) {
    const std::string& restoreOp = meta.saver_def().restore_op_name();
    mainSaver_ = restoreOp.substr(0, restoreOp.rfind('/')) + "/";
    for (const auto& collection : meta.collection_def()) readCollection(collection);
    for (const FlatNode& node : graph_.nodes) {
      if ((node.op == "Assign" || node.op == "AssignVariableOp") && node.inputs.size() == 2)
        readAssignment(node);
    }
  }

  GraphVariables find() {
    GraphVariables found{.trains = std::ranges::any_of(graph_.nodes, trains)};
    for (const NodeId id : graph_.nodes.ids()) {
      const FlatNode& node = graph_.nodes[id];
      const bool listed = globals_.empty() ? restores_.empty() : globals_.contains(node.name);
      if (node.isVariable() && (listed || restores_.contains(id)))
        found.variables.push_back(inContext(tr("variable '{}'", node.name), [&] { return describe(id); }));
    }
    return found;
  }

 private:
  void readCollection(const MetaGraphDef::CollectionEntry& collection) {
    if (collection.key() != "variables") return;
    for (const std::string& bytes : collection.value().bytes_list().value()) {
      VariableDef variable;
      require(parseQuietly(bytes, variable), "this TensorFlow graph is damaged or cut short");
      const std::string& name = variable.variable_name();
      globals_[name.substr(0, name.rfind(':'))] = variable;
    }
  }

  void readAssignment(const FlatNode& assignment) {
    const NodeId variable = graph_.sourceOf(assignment.inputs[0]).node;
    const Port source = graph_.sourceOf(assignment.inputs[1]);
    const FlatNode& value = graph_.nodes[source.node];
    const std::string& name = graph_.nodes[variable].name;
    if (value.op == "Const" && assignment.name == name + "/Assign")
      initials_[variable] = &value.attribute("value").tensor();
    if (value.op != "RestoreV2" && value.op != "RestoreSlice" && value.op != "Restore") return;
    const Restore restore{stringAt(graph_, value, 1, source.output),
                          stringAt(graph_, value, 2, source.output), value.name.starts_with(mainSaver_)};
    // A graph may have a second saver that starts it from another network's names.
    const auto rank = [&](const Restore& each) { return std::pair(each.byMainSaver, each.key == name); };
    const auto [earlier, added] = restores_.try_emplace(variable, restore);
    if (!added && rank(restore) > rank(earlier->second)) earlier->second = restore;
  }

  GraphVariable describe(NodeId id) {
    const FlatNode& node = graph_.nodes[id];
    GraphVariable variable{.node = node.name,
                           .key = node.name,
                           .type = typeNameOf(node.attribute("dtype").type()),
                           .shape = shapeOf(node),
                           .wholeShape = shapeOf(node)};
    if (const auto restore = restores_.find(id); restore != restores_.end()) {
      variable.key = restore->second.key;
      applySlice(restore->second.slice, variable);
    } else if (globals_.contains(node.name) && globals_[node.name].has_save_slice_info_def()) {
      const VariableDef::Slice& slice = globals_[node.name].save_slice_info_def();
      variable.key = slice.full_name();
      variable.wholeShape = Shape(slice.full_shape().begin(), slice.full_shape().end());
      variable.offset.assign(slice.var_offset().begin(), slice.var_offset().end());
    } else if (const std::size_t part = node.name.rfind("/part_");
               globals_.empty() && part != std::string::npos && part == node.name.rfind('/')) {
      // A bare GraphDef does not say along which axis its parts join.
      variable.key = node.name.substr(0, part);
      variable.wholeShape.reset();
    }
    if (variable.wholeShape) elementCount(*variable.wholeShape);
    const auto initial = initials_.find(id);
    if (initial != initials_.end() && initial->second->dtype() == DT_FLOAT &&
        elementCount(knownShapeIn(initial->second->tensor_shape())) <= kLargestInitialValue) {
      variable.initial = attributes_.tensor(*initial->second);
    }
    return variable;
  }

  const FlatGraph graph_;
  std::string mainSaver_;
  std::map<std::string, VariableDef> globals_;
  std::map<NodeId, Restore> restores_;
  std::map<NodeId, const TensorProto*> initials_;
  AttributeReader attributes_;
};

}  // namespace
}  // namespace ql::tf

namespace ql {

GraphVariables readGraphVariables(const Path& path) {
  const tf::GraphFile file = tf::readGraphFile(path);
  return tf::VariableFinder(*file.meta).find();
}

}  // namespace ql
