#include "core/repair/plain/folding.h"

#include <algorithm>

#include "core/formats/write_model.h"
#include "core/graph/graph_builder.h"
#include "core/kernels/fitting/weight_fit.h"
#include "core/repair/plain/operator_facts.h"

namespace ql::repair {
namespace {

/// A constant that a node blows up, as a mask or a grid is, is stored only up to so many values.
constexpr std::int64_t kLargestMadeConstant = 4096;

class Folder {
 public:
  explicit Folder(const OpenModel& model)
      : plan_(*model.plan), graph_(model.graph()), builder_(graph_.name), needed_(graph_.values.size()) {}

  std::shared_ptr<const Graph> fold() {
    for (const ValueId id : graph_.inputs) builder_.addInput(copy(id));
    for (const ValueId id : graph_.outputs) builder_.addOutput(copy(id));
    std::vector<Node> nodes;
    for (const NodeId id : graph_.nodes.ids().reversed()) {
      const Node& node = graph_.nodes[id];
      if (std::ranges::none_of(node.outputs,
                               [&](ValueId output) { return output != kNone && needed_[output]; }))
        continue;
      if (isStored(node)) {
        for (const ValueId output : node.outputs) {
          if (output != kNone && needed_[output])
            builder_.addConstant(nameOf(output), plan_.constant(output));
        }
      } else {
        nodes.push_back(foldsIntoConvolution(node) ? foldedConvolution(node) : copy(node));
      }
    }
    for (; !nodes.empty(); nodes.pop_back()) builder_.addNode(std::move(nodes.back()));
    return builder_.finish();
  }

 private:
  const std::string& nameOf(ValueId id) const { return graph_.values[id].name; }

  ValueId copy(ValueId id) {
    if (id == kNone) return kNone;
    const ValueId made = builder_.valueNamed(nameOf(id));
    if (!needed_[id]) {
      const Value& value = graph_.values[id];
      builder_.value(made) = {value.name,     value.type,         value.shape,
                              value.constant, value.quantization, value.unusable};
    }
    needed_[id] = true;
    return made;
  }

  Node copy(const Node& original) {
    Node node = original;
    node.metadata[kCopiedNode] = std::to_string(original.outputs.front().index());
    for (auto* ids : {&node.inputs, &node.outputs, &node.implicitInputs}) {
      for (ValueId& id : *ids) id = copy(id);
    }
    node.implicitInputs.clear();
    return node;
  }

  bool isStored(const Node& node) const {
    if (node.op.starts_with("Random") || node.op.starts_with("RANDOM")) return false;
    std::int64_t read = 0;
    for (const ValueId input : node.inputs) {
      if (input != kNone && !plan_.isConstant(input)) return false;
      read += plan_.constant(input).size();
    }
    return std::ranges::all_of(node.outputs, [&](ValueId output) {
      return output == kNone ||
             (plan_.isConstant(output) && std::ranges::count(graph_.outputs, output) == 0 &&
              (node.op == "Constant" ||
               plan_.constant(output).size() <= std::max(read, kLargestMadeConstant)));
    });
  }

  bool foldsIntoConvolution(const Node& norm) const {
    if (norm.op != "BatchNormalization" || norm.inputs.size() != 5 || norm.outputs.size() != 1) return false;
    const Value& read = graph_.values[norm.inputs[0]];
    if (read.producer == kNone || read.consumers.size() != 1 ||
        std::ranges::count(graph_.outputs, norm.inputs[0]) > 0)
      return false;
    const auto hasConstantParameters = [&](const Node& node) {
      return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                         [&](ValueId id) { return id == kNone || plan_.isConstant(id); });
    };
    const Node& convolution = graph_.nodes[read.producer];
    return convolution.op == "Conv" && hasConstantParameters(convolution) && hasConstantParameters(norm);
  }

  Node foldedConvolution(const Node& norm) {
    Node node = graph_.nodes[graph_.values[norm.inputs[0]].producer];
    const Tensor weights = plan_.constant(node.inputs[1]);
    const Tensor bias = plan_.constant(inputOf(node, 2));
    const Tensor gain = plan_.constant(norm.inputs[1]);
    const Tensor shift = plan_.constant(norm.inputs[2]);
    const Tensor mean = plan_.constant(norm.inputs[3]);
    const Tensor variance = plan_.constant(norm.inputs[4]);
    std::vector<float> divisors;
    std::vector<float> biases;
    for (std::int64_t row = 0; row < weights.dim(0); ++row) {
      const double factor = gain.at(row) / std::sqrt(variance.at(row) + attributeOr(norm, "epsilon", 1e-5));
      divisors.push_back(static_cast<float>(1 / factor));
      biases.push_back(
          static_cast<float>(((bias ? bias.at(row) : 0) - mean.at(row)) * factor + shift.at(row)));
    }
    const Tensor matrix = weights.reshaped({weights.dim(0), weights.size() / weights.dim(0)});
    const std::string& name = nameOf(norm.outputs[0]);
    node.inputs = {copy(node.inputs[0]),
                   builder_.addConstant(name + "_folded_weight",
                                        withFactors(matrix, {}, divisors).reshaped(weights.shape())),
                   builder_.addConstant(name + "_folded_bias", Tensor::list(biases))};
    node.outputs = {copy(norm.outputs[0])};
    return node;
  }

  const Plan& plan_;
  const Graph& graph_;
  GraphBuilder builder_;
  ById<ValueId, bool> needed_;
};

ModelPtr withGraph(const OpenModel& model, std::shared_ptr<const Graph> graph) {
  Model file = *model.file;
  file.graph = std::move(graph);
  return openModel(std::make_shared<const Model>(std::move(file)));
}

}  // namespace

ModelPtr folded(const OpenModel& model) { return withGraph(model, Folder(model).fold()); }

ModelPtr withConstants(const OpenModel& model, const std::map<ValueId, Tensor>& constants) {
  Graph graph = model.graph();
  for (const auto& [id, constant] : constants) graph.values[id].constant = constant;
  return withGraph(model, std::make_shared<const Graph>(std::move(graph)));
}

}  // namespace ql::repair
