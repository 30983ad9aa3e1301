#include "core/formats/tensorflow/read_tensorflow.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/tensorflow/attributes.h"
#include "core/formats/tensorflow/extent.h"
#include "core/formats/tensorflow/graph_file.h"
#include "core/graph/graph_builder.h"

namespace ql::tf {
namespace {

bool isPlaceholder(const FlatNode& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; }

/// In Vitis AI's deploy form, a placeholder also says how its value is rounded.
bool isRoundedPlaceholder(const FlatNode& node) {
  return isPlaceholder(node) && node.attribute("opos").has_list();
}

class GraphReader {
 public:
  GraphReader(const FlatGraph& flat, const Extent& extent)
      : flat_(flat), extent_(extent), outputs_(flat.nodes.size()) {}

  std::shared_ptr<const Graph> read() {
    for (const NodeId id : flat_.nodes.ids()) {
      if (!extent_.kept[id]) continue;
      for (const Port input : flat_.nodes[id].inputs) valueAt(input);
      const std::int64_t outputs = knownOutputCount(flat_.nodes[id]);
      requireRoomFor(outputs);
      for (int output = 0; output < outputs; ++output) valueAt({id, output});
    }
    for (const Port output : extent_.outputs) builder_.addOutput(valueAt(output));
    for (const NodeId id : flat_.nodes.ids()) {
      throwIfCancelled();
      if (extent_.kept[id]) inContext(tr("node '{}'", flat_.nodes[id].name), [&] { add(id); });
    }
    return builder_.finish();
  }

 private:
  /// A file lists no outputs. Beyond these, a node has those that something reads.
  static std::int64_t knownOutputCount(const FlatNode& node) {
    if (node.op == "Split" || node.op == "SplitV") return node.attribute("num_split").i();
    if (node.op == "Unpack") return node.attribute("num").i();
    if (node.op == "IdentityN") return std::ssize(node.inputs);
    return hasNoOutput(node) ? 0 : 1;
  }

  void requireRoomFor(std::int64_t outputs) const {
    require(outputs <= limits::kNodes - furtherOutputs_, "the model is past the limit of {} outputs",
            limits::kNodes);
  }

  ValueId valueAt(Port port) {
    throwIfCancelled();
    std::vector<ValueId>& outputs = outputs_[port.node];
    if (port.output >= outputs.size()) {
      const std::int64_t more = port.output + 1 - std::max<std::int64_t>(std::ssize(outputs), 1);
      requireRoomFor(more);
      furtherOutputs_ += more;
      outputs.resize(port.output + 1, kNone);
    }
    if (outputs[port.output] == kNone) {
      const bool rounded = isRoundedPlaceholder(flat_.nodes[port.node]);
      outputs[port.output] = builder_.valueNamed(flat_.nameOf(port) + (rounded ? "/aquant" : ""));
    }
    return outputs[port.output];
  }

  void add(NodeId id) {
    const FlatNode& node = flat_.nodes[id];
    if (node.op == "Const") {
      addConstant(node);
    } else if (node.isVariable()) {
      declare(node).unusable =
          tr("it is a variable, so the graph must be frozen, or given its checkpoint, to run");
    } else if (isPlaceholder(node)) {
      addPlaceholder(id);
    } else {
      if (node.op == "PlaceholderWithDefault") declare(node);
      builder_.addNode(nodeFrom(id));
    }
  }

  Value& declare(const FlatNode& node) {
    Value& value = builder_.value(builder_.valueNamed(node.name));
    value.type = elementTypeOf(node.attribute("dtype").type());
    if (node.attribute("shape").has_shape()) value.shape = declaredShapeIn(node.attribute("shape").shape());
    return value;
  }

  void addConstant(const FlatNode& node) {
    require(node.attribute("value").has_tensor(), "attribute '{}' is missing", "value");
    try {
      builder_.addConstant(node.name, attributes_.tensor(node.attribute("value").tensor()));
    } catch (const Unsupported& error) {
      declare(node).unusable = error.what();
    }
  }

  void addPlaceholder(NodeId id) {
    const FlatNode& node = flat_.nodes[id];
    if (Value& value = declare(node); !value.type)
      value.unusable = tr("tensors of type {} are not supported", typeNameOf(node.attribute("dtype").type()));
    const ValueId input = builder_.valueNamed(node.name);
    builder_.addInput(input);
    if (!isRoundedPlaceholder(node)) return;
    Node rounding = nodeFrom(id);
    rounding.inputs = {input};
    builder_.addNode(std::move(rounding));
  }

  Node nodeFrom(NodeId id) {
    const FlatNode& source = flat_.nodes[id];
    Node node{.name = source.name, .op = source.op, .outputs = outputs_[id]};
    for (const Port input : source.inputs) {
      // The edge that closes a loop of TensorFlow 1 would be a cycle. Such loops are shown, not run.
      if (flat_.nodes[input.node].op.ends_with("NextIteration")) {
        node.metadata["next iteration"] = flat_.nameOf(input);
      } else {
        node.inputs.push_back(valueAt(input));
      }
    }
    std::vector<std::string> controls;
    controls.reserve(source.controls.size());
    for (const NodeId control : source.controls) controls.push_back(flat_.nodes[control].name);
    if (!controls.empty()) node.metadata["control inputs"] = join(controls, ", ");
    if (!source.definition->device().empty()) node.metadata["device"] = source.definition->device();
    for (const NodeDef::Attr& entry : source.definition->attr()) {
      if (entry.key() == "_output_shapes") {
        declareShapes(node, entry.value().list());
      } else if (entry.key().starts_with('_')) {
        node.metadata[entry.key()] = formatAttribute(attributes_.attribute(entry.value()));
      } else {
        node.attributes[entry.key()] = attributes_.attribute(entry.value());
      }
    }
    return node;
  }

  void declareShapes(const Node& node, const AttrValue::List& list) {
    for (int index = 0; index < list.shape_size() && index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNone)
        builder_.value(node.outputs[index]).shape = declaredShapeIn(list.shape(index));
    }
  }

  const FlatGraph& flat_;
  const Extent& extent_;
  ById<NodeId, std::vector<ValueId>> outputs_;
  std::int64_t furtherOutputs_ = 0;
  GraphBuilder builder_;
  AttributeReader attributes_;
};

}  // namespace
}  // namespace ql::tf

namespace ql {

bool isTensorFlowModel(const Path& path) { return tf::isGraphFile(path); }

Model readTensorFlowModel(const Path& path) {
  const tf::GraphFile file = tf::readGraphFile(path);
  const tf::FlatGraph flat(file.meta->graph_def());
  const tf::Extent extent = tf::extentOf(flat, *file.meta);
  Model model{.format = Format::TensorFlow,
              .fileBytes = file.bytes,
              .metadata = {{"container", file.container}},
              .graph = tf::GraphReader(flat, extent).read()};
  const std::string& version = file.meta->meta_info_def().tensorflow_version();
  if (!version.empty()) model.producer = "TensorFlow " + version;
  std::int64_t variables = 0;
  for (const NodeId id : flat.nodes.ids())
    variables += extent.kept[id] && flat.nodes[id].isVariable() ? 1 : 0;
  if (variables > 0) model.metadata["variables"] = std::to_string(variables);
  if (!extent.signature.empty()) model.metadata["signature"] = extent.signature;
  if (const auto omitted = std::count(extent.kept.begin(), extent.kept.end(), false))
    model.metadata["nodes left out"] = std::to_string(omitted);
  return model;
}

}  // namespace ql
