#include "core/analysis/coverage/model_facts.h"

#include <algorithm>
#include <set>

#include "core/formats/samples/samples.h"
#include "core/runtime/execution.h"

namespace ql {
namespace {

void readDeclarations(ModelFacts& facts) {
  const Graph& graph = facts.model->graph();
  for (const ValueId id : graph.values.ids()) {
    const Value& value = graph.values[id];
    facts.types[id] = value.constant ? value.constant.type() : value.type;
    if (value.constant) {
      facts.shapes[id] = value.constant.shape();
    } else if (value.shape &&
               std::ranges::all_of(*value.shape, [](const Dimension& d) { return d.length >= 0; })) {
      facts.shapes[id].emplace();
      for (const Dimension& dimension : *value.shape) facts.shapes[id]->push_back(dimension.length);
    }
  }
  std::set<std::int64_t> free;
  for (const ValueId input : graph.inputs) {
    const DeclaredShape shape = graph.values[input].shape.value_or(DeclaredShape(2));
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].length < 0) free.insert(axis);
    }
    facts.atEdge[input] = true;
  }
  facts.freeInputAxes.assign(free.begin(), free.end());
  for (const ValueId output : graph.outputs) facts.atEdge[output] = facts.isOutput[output] = true;
}

void traceShapes(ModelFacts& facts) {
  static const std::set<std::string_view> kMeasuring{"Shape", "Size", "SHAPE", "RANK"};
  const auto fromShape = [&](ValueId id) { return id != kNone && facts.fromShape[id]; };
  const auto isData = [&](ValueId id) {
    return id != kNone && !fromShape(id) && !facts.model->plan->isConstant(id);
  };
  for (const Node& node : facts.model->graph().nodes) {
    const bool follows = std::ranges::any_of(node.inputs, fromShape) &&
                         std::ranges::none_of(node.inputs, isData) && node.implicitInputs.empty() &&
                         !node.op.starts_with("Random") && !node.op.starts_with("RANDOM");
    if (!follows && !kMeasuring.contains(node.op)) continue;
    for (const ValueId output : node.outputs) {
      if (output != kNone) facts.fromShape[output] = true;
    }
  }
}

Tensors generatedInputs(const Model& model) {
  Tensors inputs = openSamples({}, model)->read(0);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    // Real values that stand for codes: any codes give the same shapes.
    const DType type = model.graph->values[model.graph->inputs[index]].type.value_or(inputs[index].type());
    if (type != inputs[index].type()) inputs[index] = Tensor::zeros(type, inputs[index].shape());
  }
  return inputs;
}

void runOnce(ModelFacts& facts, Progress& progress) {
  const Plan& plan = *facts.model->plan;
  Slots wanted = slotsOf(plan.graph().inputs);
  ById<SlotId, bool> listed(plan.slotCount());
  for (const Step& step : plan.steps()) {
    if (step.form == Form::Written) continue;
    for (const Slots* slots : {&step.inputs, &step.outputs}) {
      for (const SlotId slot : *slots) {
        if (slot == kNone || listed[slot] || (facts.shapes[slot] && facts.types[slot])) continue;
        listed[slot] = true;
        wanted.push_back(slot);
      }
    }
  }
  progress.begin(tr("Finding shapes and types"), std::ssize(wanted));
  const Program program(plan, Form::Canonical, wanted);
  Execution execution(program);
  execution.feedInputs(generatedInputs(*facts.model->file));
  for (const SlotId slot : wanted) {
    progress.advance();
    try {
      const Tensor tensor = execution.take(slot);
      if (!tensor) continue;
      if (!facts.types[slot]) facts.types[slot] = tensor.type();
      if (!facts.shapes[slot]) facts.shapes[slot] = tensor.shape();
    } catch (const Error&) {
      continue;  // It lies behind a node that we cannot run. Rules about it give "unknown".
    }
  }
}

double sizeOf(const Shape& shape) {
  double size = 1;
  for (const std::int64_t length : shape) size *= static_cast<double>(length);
  return size;
}

std::optional<double> workOf(const Step& step, const ModelFacts& facts) {
  if (!step.meaning.weights || step.inputs.size() < 2) return std::nullopt;
  const bool transposed = step.meaning.op == "ConvTranspose";
  const SlotId slot = transposed ? step.inputs[0] : step.outputs[0];
  if (slot == kNone || step.inputs[1] == kNone) return std::nullopt;
  const auto& positions = facts.shapes[slot];
  const auto& weights = facts.shapes[step.inputs[1]];
  if (!positions || !weights || weights->empty()) return std::nullopt;
  if (step.meaning.op == "MatMul") {
    const bool lastIsInner = step.meaning.weights->layout == WeightLayout::OI || weights->size() == 1;
    return sizeOf(*positions) * static_cast<double>(weights->end()[lastIsInner ? -1 : -2]);
  }
  if (positions->size() < 2) return std::nullopt;
  const std::int64_t channels = step.meaning.channelAxis == 1 ? (*positions)[1] : positions->back();
  return channels == 0 ? 0 : sizeOf(*positions) / static_cast<double>(channels) * sizeOf(*weights);
}

/// The float product of a dynamically quantized layer is a step of the Mul that ends its chain.
NodeId nodeThatMultiplies(const Graph& graph, NodeId id) {
  const auto producerAmong = [&](NodeId reader, std::string_view ending) -> NodeId {
    for (const ValueId input : graph.nodes[reader].inputs) {
      const NodeId producer = input == kNone ? kNone : graph.values[input].producer;
      if (producer != kNone && graph.nodes[producer].op.ends_with(ending)) return producer;
    }
    return kNone;
  };
  const NodeId cast = graph.nodes[id].op == "Mul" ? producerAmong(id, "Cast") : kNone;
  if (cast == kNone) return id;
  const NodeId bias = producerAmong(cast, "Add");
  const NodeId product = producerAmong(bias == kNone ? cast : bias, "Integer");
  return product == kNone ? id : product;
}

}  // namespace

ModelFacts::ModelFacts(ModelPtr opened, Progress& progress)
    : model(std::move(opened)),
      flow(*model->plan),
      types(model->plan->slotCount()),
      shapes(types.size()),
      atEdge(model->graph().values.size()),
      isOutput(atEdge.size()),
      fromShape(atEdge.size()),
      breaches(findBreaches(*model)),
      weightedStep(model->graph().nodes.size(), kNone),
      work(weightedStep.size()) {
  const Progress::Scope scope(progress);
  readDeclarations(*this);
  traceShapes(*this);
  try {
    runOnce(*this, progress);
  } catch (const Error&) {
    workComplete = false;  // No sample could be made. What the file declares still counts.
  }
  const Plan& plan = *model->plan;
  for (const StepId id : plan.steps().ids()) {
    const Step& step = plan.step(id);
    const std::string& op = step.meaning.op;
    if (step.form == Form::Written || (op != "Conv" && op != "ConvTranspose" && op != "MatMul")) continue;
    const NodeId node = nodeThatMultiplies(plan.graph(), step.node);
    if (step.meaning.weights) weightedStep[node] = id;
    if (!step.outputs.empty() && plan.isConstant(step.outputs[0])) continue;
    const std::optional<double> counted = workOf(step, *this);
    work[node] += counted.value_or(0);
    workComplete = workComplete && counted;
  }
}

}  // namespace ql
