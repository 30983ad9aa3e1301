#include <algorithm>
#include <ranges>

#include "core/analysis/coverage/node_facts.h"
#include "core/analysis/coverage/verdicts.h"
#include "core/analysis/model/scheme.h"

namespace ql {
namespace {

/// Turns an activation into codes, or back, with a scale that is fixed in the file.
bool convertsActivation(const Plan& plan, const Step& step, Role role) {
  return step.form != Form::Written && step.meaning.role == role && !step.meaning.insideOperator &&
         !plan.isConstant(step.inputs[0]) && plan.isConstant(step.inputs[1]);
}

/// The node lies on a path from one quantized layer to another.
ById<NodeId, bool> betweenCodes(const Plan& plan) {
  ById<SlotId, bool> after(plan.slotCount());
  ById<SlotId, bool> before(plan.slotCount());
  const auto anyOf = [](const Slots& slots, const ById<SlotId, bool>& marked) {
    return std::ranges::any_of(slots, [&](SlotId slot) { return slot != kNone && marked[slot]; });
  };
  const auto mark = [](const Slots& slots, ById<SlotId, bool>& marked) {
    for (const SlotId slot : slots) {
      if (slot != kNone) marked[slot] = true;
    }
  };
  for (const Step& step : plan.steps()) {
    if (convertsActivation(plan, step, Role::Dequantize) || anyOf(step.inputs, after))
      mark(step.outputs, after);
  }
  ById<NodeId, bool> between(plan.graph().nodes.size());
  for (const Step& step : plan.steps() | std::views::reverse) {
    if (convertsActivation(plan, step, Role::Quantize) || anyOf(step.outputs, before))
      mark(step.inputs, before);
    if (anyOf(step.inputs, after) && anyOf(step.outputs, before)) between[step.node] = true;
  }
  return between;
}

/// Float layers that hand each other unrounded values form one island.
std::vector<std::vector<NodeId>> islandsOf(const ModelFacts& facts, const std::vector<NodeId>& floatNodes) {
  const Plan& plan = *facts.model->plan;
  ById<NodeId, NodeId> parent;
  for (const NodeId node : plan.graph().nodes.ids()) parent.push_back(node);
  const auto root = [&](NodeId node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  for (const Step& step : plan.steps()) {
    if (step.form == Form::Written || rounds(step.meaning.role)) continue;
    for (const SlotId input : step.inputs) {
      if (!facts.flow.isActivation(input) || facts.flow.isRounded(input)) continue;
      if (const StepId producer = plan.producerOf(input, Form::Canonical); producer != kNone)
        parent[root(step.node)] = root(plan.step(producer).node);
    }
  }
  std::vector<std::vector<NodeId>> islands;
  std::map<NodeId, std::size_t> islandOfRoot;
  for (const NodeId node : floatNodes) {
    const auto [entry, isNew] = islandOfRoot.try_emplace(root(node), islands.size());
    if (isNew) islands.emplace_back();
    islands[entry->second].push_back(node);
  }
  return islands;
}

void findFloatLayers(const ModelFacts& facts, std::vector<Slowdown>& found) {
  const Plan& plan = *facts.model->plan;
  const ById<NodeId, bool> between = betweenCodes(plan);
  std::vector<NodeId> stranded;
  std::vector<NodeId> halfQuantized;
  for (const FloatLayer& layer : describeScheme(*facts.model).floatLayers) {
    const StepId weighted = facts.weightedStep[layer.node];
    if (between[layer.node]) {
      stranded.push_back(layer.node);
    } else if (facts.model->file->format == Format::Onnx && weighted != kNone &&
               facts.flow.isRounded(plan.step(weighted).inputs[0]) &&
               !facts.flow.isRounded(plan.step(weighted).inputs[1])) {
      halfQuantized.push_back(layer.node);
    }
  }
  for (std::vector<NodeId>& island : islandsOf(facts, stranded)) {
    found.push_back(
        {"float-island", std::move(island),
         tr("Runs in float between quantized layers, so values are converted on the way in and out."),
         tr("Quantize it too, or leave its neighbours in float as well.")});
  }
  if (halfQuantized.empty()) return;
  found.push_back(
      {"unfused-qdq", std::move(halfQuantized),
       tr("Its input is quantized but its weights are not, so no integer kernel can take its place."),
       tr("Quantize its weights, or remove the Q/DQ pair before it.")});
}

/// The QuantizeLinear's lowest code stands for a negative value, so it cannot do a Relu's work.
bool reachesBelowZero(const Plan& plan, const Step& quantize) {
  const SlotId zeroPoint = quantize.inputs[2];
  if (zeroPoint == kNone) return quantize.meaning.grid.lowest < 0;
  if (!plan.isConstant(zeroPoint) || plan.constant(zeroPoint).size() != 1) return false;
  return plan.constant(zeroPoint).item() > quantize.meaning.grid.lowest;
}

void findUnfusedPairs(const ModelFacts& facts, const Target& target, std::vector<Slowdown>& found) {
  const Plan& plan = *facts.model->plan;
  const Graph& graph = plan.graph();
  Slowdown twice{"unfused-qdq",
                 {},
                 tr("Quantizes again what was just dequantized, with no operator in between to fuse into."),
                 tr("Give both the same scale and zero point, and remove one pair.")};
  Slowdown relu{
      "unfused-qdq",
      {},
      tr("Stands between a layer and a quantizer whose range reaches below zero. ONNX Runtime's CPU "
         "provider can then neither drop it nor fuse the layer."),
      tr("Quantize activations asymmetrically, so that their range starts at zero.")};
  Slowdown shared{"unfused-qdq",
                  {},
                  tr("Its unrounded result has other readers besides the quantizer, so the two cannot fuse."),
                  tr("Let every reader take the dequantized value.")};
  for (const Step& step : plan.steps()) {
    if (!convertsActivation(plan, step, Role::Quantize) || graph.nodes[step.node].op != "QuantizeLinear")
      continue;
    if (!plan.isValue(step.inputs[0])) continue;
    const Value& input = plan.value(step.inputs[0]);
    if (input.producer == kNone) continue;
    const Node& producer = graph.nodes[input.producer];
    if (producer.op == "DequantizeLinear" && input.consumers.size() == 1) twice.nodes.push_back(step.node);
    if (producer.op == "Relu" && !target.fusesRelu && !producer.inputs.empty() &&
        producer.inputs[0] != kNone && !facts.flow.isRounded(producer.inputs[0]) &&
        reachesBelowZero(plan, step)) {
      relu.nodes.push_back(input.producer);
    }
    if (facts.weightedStep[input.producer] != kNone &&
        (shared.nodes.empty() || shared.nodes.back() != input.producer) &&
        std::ranges::any_of(input.consumers,
                            [&](NodeId reader) { return graph.nodes[reader].op != "QuantizeLinear"; })) {
      shared.nodes.push_back(input.producer);
    }
  }
  for (Slowdown* slowdown : {&twice, &relu, &shared}) {
    if (!slowdown->nodes.empty()) found.push_back(std::move(*slowdown));
  }
}

/// The unrounded result of a convolution whose input and weights are both quantized, or of its batch norm.
bool leavesIntegerConvolution(const ModelFacts& facts, ValueId value) {
  const Graph& graph = facts.model->graph();
  NodeId id = graph.values[value].producer;
  if (id != kNone && graph.nodes[id].op == "BatchNormalization" && !graph.nodes[id].inputs.empty() &&
      graph.nodes[id].inputs[0] != kNone)
    id = graph.values[graph.nodes[id].inputs[0]].producer;
  if (id == kNone || graph.nodes[id].op != "Conv" || facts.weightedStep[id] == kNone) return false;
  const Slots& operands = facts.model->plan->step(facts.weightedStep[id]).inputs;
  return facts.flow.isRounded(operands[0]) && facts.flow.isRounded(operands[1]);
}

void findFloatSkips(const ModelFacts& facts, std::vector<Slowdown>& found) {
  const Graph& graph = facts.model->graph();
  const auto isFloatSkip = [&](ValueId skip, ValueId branch) {
    return facts.flow.isActivation(skip) && !facts.flow.isRounded(skip) && branch != kNone &&
           leavesIntegerConvolution(facts, branch);
  };
  std::vector<NodeId> nodes;
  for (const NodeId id : graph.nodes.ids()) {
    const std::vector<ValueId>& inputs = graph.nodes[id].inputs;
    if (graph.nodes[id].op == "Add" && inputs.size() == 2 &&
        (isFloatSkip(inputs[0], inputs[1]) || isFloatSkip(inputs[1], inputs[0])))
      nodes.push_back(id);
  }
  if (nodes.empty()) return;
  found.push_back(
      {"unfused-qdq", std::move(nodes),
       tr("Its skip connection is not quantized, so it runs in float and cannot fuse into the convolution."),
       tr("Put a Q/DQ pair on the skip connection, or let it take the dequantized value.")});
}

void findSlowKernels(const ModelFacts& facts, const Target& target, std::vector<Slowdown>& found) {
  const Graph& graph = facts.model->graph();
  for (const TargetRule& rule : target.speedRules) {
    std::vector<NodeId> nodes;
    for (const NodeId id : graph.nodes.ids()) {
      throwIfCancelled();
      const NodeFacts node(facts, id);
      if (rule.appliesTo(operatorKeyOf(graph.nodes[id])) &&
          (!rule.when || truthOf(evaluate(*rule.when, node)) == Truth::True) &&
          truthOf(evaluate(rule.require, node)) == Truth::False)
        nodes.push_back(id);
    }
    if (!nodes.empty()) found.push_back({"slow-kernel", std::move(nodes), rule.rule, rule.fix});
  }
}

void findDynamicConvolutions(const ModelFacts& facts, std::vector<Slowdown>& found) {
  const Plan& plan = *facts.model->plan;
  std::vector<NodeId> nodes;
  for (const NodeId id : facts.weightedStep.ids()) {
    const StepId weighted = facts.weightedStep[id];
    const bool convolves = weighted != kNone && plan.step(weighted).meaning.op == "Conv";
    const StepId rounding = convolves ? facts.flow.roundingOf(plan.step(weighted).inputs[0]) : kNone;
    if ((rounding != kNone && plan.step(rounding).meaning.insideOperator) ||
        plan.graph().nodes[id].op == "ConvInteger")
      nodes.push_back(id);
  }
  if (nodes.empty()) return;
  found.push_back(
      {"dynamic-convolution", std::move(nodes),
       tr("Measures and quantizes its input on every run. For a convolution, that often costs more "
          "than the integer arithmetic saves."),
       tr("Quantize convolutions statically, with calibration data.")});
}

}  // namespace

std::vector<Slowdown> findSlowdowns(const ModelFacts& facts, const Target& target) {
  std::vector<Slowdown> found;
  findSlowKernels(facts, target, found);
  findFloatSkips(facts, found);
  findFloatLayers(facts, found);
  findUnfusedPairs(facts, target, found);
  findDynamicConvolutions(facts, found);
  return found;
}

}  // namespace ql
