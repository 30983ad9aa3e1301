#include "core/graph/joined_products.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/graph/graph_builder.h"

namespace ql {
namespace {

constexpr const char* kJoinedMark = "parts of a joined product";
constexpr std::size_t kMostSiblingProducts = 4;

/// "a/q_proj" and "a/k_proj" give "a/q+k_proj".
std::string nameForAll(const std::vector<std::string>& names) {
  const std::string& first = names.front();
  std::ptrdiff_t start = std::ssize(first);
  for (const std::string& name : names)
    start = std::min(start, std::ranges::mismatch(first, name).in1 - first.begin());
  std::ptrdiff_t end = std::ssize(first);
  for (const std::string& name : names) {
    const auto differs = std::mismatch(first.rbegin(), first.rend(), name.rbegin(), name.rend()).first;
    end = std::min({end, differs - first.rbegin(), std::ssize(name) - start});
  }
  std::string all = first.substr(0, start);
  for (const std::string& name : names)
    all += (&name == &first ? "" : "+") + name.substr(start, name.size() - start - end);
  return all + first.substr(first.size() - end);
}

/// Along the last axis of matrices with equally many rows, or of lists.
Tensor sideBySide(const Tensors& parts) {
  Shape shape = parts.front().shape();
  shape.back() = 0;
  for (const Tensor& part : parts) shape.back() += part.dim(-1);
  Tensor all(parts.front().type(), shape);
  auto* target = all.mutableBytes();
  for (std::int64_t row = 0; row < all.size() / shape.back(); ++row) {
    for (const Tensor& part : parts) {
      const std::int64_t length = part.dim(-1) * infoOf(part.type()).storageBytes;
      std::memcpy(target, part.bytes() + row * length, length);
      target += length;
    }
  }
  return all;
}

class ProductJoiner {
 public:
  explicit ProductJoiner(const Model& model) : model_(model), graph_(*model.graph), builder_(graph_.name) {}

  std::shared_ptr<const Graph> build(const std::vector<JoinedProduct>& products) {
    for (const ValueId input : graph_.inputs) builder_.addInput(kept(input));
    for (const ValueId output : graph_.outputs) builder_.addOutput(kept(output));
    std::map<NodeId, const JoinedProduct*> startsAt;
    for (const JoinedProduct& product : products) startsAt[std::ranges::min(product.parts)] = &product;
    for (const NodeId id : graph_.nodes.ids()) {
      if (startsAt.contains(id)) addJoined(*startsAt.at(id));
      if (replaced_.contains(id)) continue;
      Node node = graph_.nodes[id];
      for (auto* list : {&node.inputs, &node.outputs, &node.implicitInputs}) {
        for (ValueId& value : *list) value = value == kNone ? kNone : kept(value);
      }
      node.implicitInputs.clear();
      builder_.addNode(std::move(node));
    }
    return builder_.finish();
  }

 private:
  ValueId kept(ValueId id) {
    const ValueId copy = builder_.valueNamed(graph_.values[id].name);
    builder_.value(copy) = graph_.values[id];
    return copy;
  }

  std::string unusedName(std::string name) const {
    while (graph_.findValue(name) != kNone || builder_.findValue(name) != kNone) name += '+';
    return name;
  }

  /// If all that reads `result` is an Add of a stored list like `like`: that list, and `result` moves on.
  Tensor takeBias(ValueId& result, const Tensor& like) {
    const std::vector<NodeId>& readers = graph_.values[result].consumers;
    if (readers.size() != 1 || std::ranges::count(graph_.outputs, result) > 0) return like;
    const Node& add = graph_.nodes[readers[0]];
    if (add.op != "Add" || !add.domain.empty() || add.inputs.size() != 2 || add.outputs.size() != 1 ||
        add.outputs[0] == kNone || std::ranges::count(add.inputs, kNone) > 0)
      return like;
    const Tensor& bias = graph_.values[add.inputs[add.inputs[0] == result ? 1 : 0]].constant;
    if (!bias || bias.shape() != like.shape() || bias.type() != like.type()) return like;
    replaced_.insert(readers[0]);
    result = add.outputs[0];
    return bias;
  }

  ValueId addStep(const char* op, const std::string& label, std::vector<ValueId> inputs,
                  const std::string& name) {
    const ValueId result = builder_.valueNamed(unusedName(name));
    builder_.addNode({.name = label, .op = op, .inputs = std::move(inputs), .outputs = {result}});
    return result;
  }

  void addJoined(const JoinedProduct& product) {
    std::vector<std::string> labels;
    std::vector<std::string> weightNames;
    std::vector<std::string> productNames;
    std::vector<std::string> resultNames;
    Tensors weights;
    Tensors biases;
    Ints widths;
    Node split{.op = "Split", .attributes = {{"axis", std::int64_t{-1}}}};
    for (const NodeId id : product.parts) {
      const Node& node = graph_.nodes[id];
      const Value& matrix = graph_.values[node.inputs[1]];
      ValueId result = node.outputs[0];
      replaced_.insert(id);
      labels.push_back(graph_.labelOf(id));
      weightNames.push_back(matrix.name);
      productNames.push_back(graph_.values[result].name);
      weights.push_back(matrix.constant);
      widths.push_back(matrix.constant.dim(1));
      if (product.withBiases)
        biases.push_back(takeBias(result, Tensor::zeros(matrix.constant.type(), {widths.back()})));
      resultNames.push_back(graph_.values[result].name);
      split.outputs.push_back(kept(result));
    }
    const std::string label = nameForAll(labels);
    const auto stored = [&](const std::string& name, Tensor values) {
      return builder_.addConstant(unusedName(name), std::move(values));
    };
    const ValueId input = kept(graph_.nodes[product.parts[0]].inputs[0]);
    ValueId all = addStep("MatMul", label, {input, stored(nameForAll(weightNames), sideBySide(weights))},
                          nameForAll(productNames));
    if (product.withBiases)
      all = addStep("Add", label + "/Add", {all, stored(label + ".bias", sideBySide(biases))},
                    nameForAll(resultNames));
    constexpr std::int64_t kOpsetWithWidthsAsInput = 13;
    split.name = label + "/Split";
    split.inputs = {all};
    split.metadata[kJoinedMark] = label;
    if (model_.opsets.contains("") && model_.opsets.at("") < kOpsetWithWidthsAsInput) {
      split.attributes["split"] = widths;
    } else {
      split.inputs.push_back(stored(label + ".widths", Tensor::list(widths)));
    }
    builder_.addNode(std::move(split));
  }

  const Model& model_;
  const Graph& graph_;
  GraphBuilder builder_;
  std::set<NodeId> replaced_;
};

}  // namespace

std::vector<std::vector<NodeId>> siblingProductsOf(const Graph& graph) {
  std::map<std::tuple<ValueId, std::int64_t, DType>, std::vector<NodeId>> byInput;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    if (node.op != "MatMul" || !node.domain.empty() || node.inputs.size() != 2 || node.outputs.size() != 1 ||
        node.outputs[0] == kNone || std::ranges::count(node.inputs, kNone) > 0)
      continue;
    const Tensor& matrix = graph.values[node.inputs[1]].constant;
    if (matrix.rank() == 2 && matrix.size() > 0 && isFloat(matrix.type()))
      byInput[{node.inputs[0], matrix.dim(0), matrix.type()}].push_back(id);
  }
  std::vector<std::vector<NodeId>> sets;
  for (auto& [input, nodes] : byInput) {
    if (nodes.size() > 1 && nodes.size() <= kMostSiblingProducts) sets.push_back(std::move(nodes));
  }
  return sets;
}

Model withProductsJoined(const Model& model, const std::vector<JoinedProduct>& products) {
  Model joined = model;
  joined.graph = ProductJoiner(model).build(products);

  return joined;
}

std::int64_t joinedProductsIn(const Graph& graph) {
  return std::ranges::count_if(graph.nodes,
                               [](const Node& node) { return node.metadata.contains(kJoinedMark); });
}

}  // namespace ql
