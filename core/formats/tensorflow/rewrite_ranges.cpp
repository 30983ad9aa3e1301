#include "core/formats/tensorflow/rewrite_ranges.h"

#include <cmath>

#include "core/base/error.h"
#include "core/formats/tensorflow/graph_file.h"

namespace ql::tf {
namespace {

AttrValue& attributeToSet(NodeDef& node, const std::string& key) {
  for (NodeDef::Attr& attribute : *node.mutable_attr()) {
    if (attribute.key() == key) return *attribute.mutable_value();
  }
  NodeDef::Attr& added = *node.add_attr();
  added.set_key(key);
  return *added.mutable_value();
}

/// A new node, since the old bound may be shared, or a variable.
void setBound(GraphDef& graph, NodeDef& reader, int input, double bound) {
  NodeDef& constant = *graph.add_node();
  constant.set_name(fmt::format("{}/repaired_{}", reader.name(), graph.node_size()));
  constant.set_op("Const");
  attributeToSet(constant, "dtype").set_type(DT_FLOAT);
  TensorProto& tensor = *attributeToSet(constant, "value").mutable_tensor();
  tensor.set_dtype(DT_FLOAT);
  tensor.mutable_tensor_shape();
  tensor.add_float_val(static_cast<float>(bound));
  reader.set_input(input, constant.name());
}

bool setRounding(GraphDef& graph, NodeDef& node, const Quantization& quantization) {
  const auto [lowest, highest] = quantization.range();
  if (node.op() == "FixNeuron") {
    attributeToSet(node, "quantize_pos").set_i(-std::ilogb(quantization.scale.item()));
  } else if (node.op() == "FakeQuantWithMinMaxArgs") {
    attributeToSet(node, "min").set_f(static_cast<float>(lowest));
    attributeToSet(node, "max").set_f(static_cast<float>(highest));
  } else if (node.op() == "FakeQuantWithMinMaxVars" && node.input_size() >= 3) {
    setBound(graph, node, 1, lowest);
    setBound(graph, node, 2, highest);
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace ql::tf

namespace ql {

std::string withTensorFlowRanges(const Path& path, const std::map<std::string, Quantization>& byNode) {
  tf::GraphDef graph;
  if (tf::readGraphFile(path).container != "GraphDef" || !tf::parseQuietly(readFile(path).text(), graph))
    refuse("of TensorFlow's files, only a frozen graph in binary form can be written");
  std::map<std::string, Quantization> left = byNode;
  for (int index = graph.node_size() - 1; index >= 0; --index) {
    tf::NodeDef& node = *graph.mutable_node(index);
    if (left.contains(node.name()) && tf::setRounding(graph, node, left.at(node.name())))
      left.erase(node.name());
  }
  if (!left.empty()) refuse("the range of node '{}' cannot be written", left.begin()->first);
  return graph.SerializeAsString();
}

}  // namespace ql
