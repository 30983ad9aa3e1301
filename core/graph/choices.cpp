#include "core/graph/choices.h"

#include <algorithm>
#include <ranges>

#include "core/base/error.h"
#include "core/graph/graph_builder.h"

namespace ql {
namespace {

/// TensorFlow's users also write the first output of a node as "name:0".
ValueId findTensor(const Graph& graph, const std::string& name) {
  const ValueId found = graph.findValue(name);
  return found == kNone && name.ends_with(":0") ? graph.findValue(name.substr(0, name.size() - 2)) : found;
}

ValueId findInput(const Graph& graph, const std::string& name) {
  const ValueId id = findTensor(graph, name);
  if (id == kNone) return kNone;
  const NodeId producer = graph.values[id].producer;
  const bool settable = producer == kNone ? std::ranges::count(graph.inputs, id) > 0
                                          : graph.nodes[producer].op == "PlaceholderWithDefault";
  return settable ? id : kNone;
}

/// A list of free length gets an element for each node that reads it.
Tensor filledLike(const Value& input, std::int64_t number) {
  Shape shape;
  for (const Dimension& dimension : input.shape.value_or(DeclaredShape{})) {
    shape.push_back(dimension.length >= 0 ? dimension.length
                                          : std::max<std::int64_t>(std::ssize(input.consumers), 1));
  }
  const DType type = input.type.value_or(DType::Float32);
  const auto value = static_cast<double>(number);
  require(value >= infoOf(type).lowest && value <= infoOf(type).highest,
          "input '{}' of type {} cannot hold {}", input.name, nameOf(type), number);
  return Tensor::filled(type, shape, value);
}

std::shared_ptr<const Model> withChoices(std::shared_ptr<const Model> model, const Choices& choices) {
  const Graph& graph = *model->graph;
  std::map<ValueId, Tensor> constants;
  for (const auto& [name, number] : choices.inputValues) {
    if (const ValueId id = findInput(graph, name); id != kNone)
      constants[id] = filledLike(graph.values[id], number);
  }
  std::vector<ValueId> outputs;
  for (const std::string& name : choices.outputs) {
    const ValueId id = findTensor(graph, name);
    if (id != kNone && std::ranges::count(outputs, id) == 0) outputs.push_back(id);
  }
  if (constants.empty() && outputs.empty()) return model;
  return std::make_shared<const Model>(
      specialize(*model, constants, outputs.empty() ? graph.outputs : outputs));
}

}  // namespace

std::vector<std::shared_ptr<const Model>> applyChoices(std::vector<std::shared_ptr<const Model>> models,
                                                       const Choices& choices) {
  const auto anyHas = [&](ValueId (*find)(const Graph&, const std::string&), const std::string& name) {
    return std::ranges::any_of(models, [&](const auto& model) { return find(*model->graph, name) != kNone; });
  };
  for (const std::string& name : choices.outputs)
    require(anyHas(findTensor, name), "there is no tensor named '{}' to take as an output", name);
  for (const auto& [name, number] : choices.inputValues)
    require(anyHas(findInput, name), "there is no input named '{}' to give a value to", name);
  for (auto& model : models) model = inContext(model->path, [&] { return withChoices(model, choices); });
  return models;
}

Model specialize(const Model& model, const std::map<ValueId, Tensor>& constants,
                 const std::vector<ValueId>& outputs) {
  const Graph& graph = *model.graph;
  ById<ValueId, bool> needed(graph.values.size());
  for (const ValueId output : outputs) needed[output] = true;
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes | std::views::reverse) {
    const auto isWanted = [&](ValueId id) { return id != kNone && needed[id] && !constants.contains(id); };
    const bool initializes = node.inputs.empty() && node.outputs.empty();  // TensorFlow Lite's CALL_ONCE.
    if (!initializes && std::ranges::none_of(node.outputs, isWanted)) continue;
    nodes.push_back(&node);
    for (const auto* list : {&node.inputs, &node.implicitInputs}) {
      for (const ValueId input : *list) {
        if (input != kNone) needed[input] = true;
      }
    }
  }

  GraphBuilder builder(graph.name);
  const auto copy = [&](ValueId id) -> ValueId {
    if (id == kNone) return kNone;
    const Value& value = graph.values[id];
    if (const auto found = constants.find(id); found != constants.end())
      return builder.addConstant(value.name, found->second);
    const ValueId copied = builder.valueNamed(value.name);
    builder.value(copied) = value;
    return copied;
  };
  ById<ValueId, ValueId> copies(graph.values.size());
  const auto renumbered = [&](ValueId id) {
    if (id != kNone && copies[id] == kNone) copies[id] = copy(id);
    return id == kNone ? kNone : copies[id];
  };
  for (const ValueId input : graph.inputs) {
    if (needed[input] && !constants.contains(input)) builder.addInput(renumbered(input));
  }
  for (const Node* original : nodes | std::views::reverse) {
    Node node = *original;
    for (auto* list : {&node.inputs, &node.implicitInputs, &node.outputs})
      std::ranges::transform(*list, list->begin(), renumbered);
    builder.addNode(std::move(node));
  }
  for (const ValueId output : outputs) builder.addOutput(renumbered(output));
  Model special = model;
  special.graph = builder.finish();
  return special;
}

}  // namespace ql
