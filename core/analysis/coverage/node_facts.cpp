#include "core/analysis/coverage/node_facts.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Longer constants and attributes are not spelled out as lists.
constexpr std::int64_t kLongestList = 4096;

Fact numberOf(std::int64_t number) { return Fact::of(static_cast<double>(number)); }

Fact tensorFact(SlotId slot) {
  return slot == kNone
             ? Fact::list()
             : Fact{
                   .kind = Fact::Kind::Tensor, .number = static_cast<double>(slot.index()), .text = "tensor"};
}

Fact tensorsFact(const Slots& slots) {
  Fact list = Fact::list();
  for (const SlotId slot : slots) list.items.push_back(tensorFact(slot));
  return list;
}

struct AttributeFact {
  Fact operator()(std::int64_t value) const { return numberOf(value); }
  Fact operator()(double value) const { return Fact::of(value); }
  Fact operator()(const std::string& value) const { return Fact::of(value); }
  Fact operator()(const Tensor& tensor) const {
    return tensor && tensor.size() <= kLongestList ? Fact::listOf(tensor.toDoubles()) : Fact{};
  }
  Fact operator()(const std::shared_ptr<const Graph>&) const { return {}; }
  template <class T>
  Fact operator()(const std::vector<T>& list) const {
    return list.size() <= kLongestList ? Fact::listOf(list) : Fact{};
  }
};

/// One tensor, for the table of fields.
struct Subject {
  const ModelFacts& facts;
  SlotId slot;

  const Plan& plan() const { return *facts.model->plan; }
  const Value* value() const { return plan().isValue(slot) ? &plan().value(slot) : nullptr; }

  Fact ofShape(Fact (*read)(const Shape&)) const {
    return facts.shapes[slot] ? read(*facts.shapes[slot]) : Fact{};
  }

  /// Unknown for a tensor that is computed at run time.
  Fact ofValues(const std::function<Fact(const Tensor&)>& read) const {
    return plan().isConstant(slot) ? read(plan().constant(slot)) : Fact{};
  }

  std::optional<Quantization> quantization() const {
    if (value() != nullptr && value()->quantization) return *value()->quantization;
    if (infoOf(facts.model->file->format).tensorsStateQuantization && value() != nullptr) return std::nullopt;
    const StepId id = facts.flow.roundingOf(slot);
    if (id == kNone) return std::nullopt;
    const Step& step = plan().step(id);
    const auto constant = [&](SlotId in) { return plan().isConstant(in) ? plan().constant(in) : Tensor(); };
    Quantization found{step.meaning.grid, constant(step.inputs[1]), constant(step.inputs[2])};
    if (found.grid.codeType == DType::Float32 && facts.types[step.inputs[0]])
      found.grid.codeType = *facts.types[step.inputs[0]];
    return found;
  }

  /// Absent for a tensor that is not quantized, and unknown where the scale is chosen at run time.
  Fact ofScale(Fact (*read)(const Quantization&)) const {
    const std::optional<Quantization> found = quantization();
    if (!found) return Fact::list();
    return found->scale ? read(*found) : Fact{};
  }
};

/// One number where all are equal; else the lowest and the highest, which is all that limits ask about.
Fact spanOf(const Tensor& tensor) {
  if (tensor.size() == 0) return Fact::list();
  double lowest = tensor.at(0);
  double highest = lowest;
  for (std::int64_t index = 1; index < tensor.size(); ++index) {
    lowest = std::min(lowest, tensor.at(index));
    highest = std::max(highest, tensor.at(index));
  }
  return lowest == highest ? Fact::of(lowest) : Fact::listOf(std::vector{lowest, highest});
}

Fact freeAxesOf(const Subject& s) {
  if (s.plan().isConstant(s.slot)) return Fact::list();
  if (s.value() == nullptr || !s.value()->shape) return Fact::listOf(s.facts.freeInputAxes);
  Fact axes = Fact::list();
  // Exporters leave dimensions open that fixed inputs decide.
  for (int axis = 0; !s.facts.freeInputAxes.empty() && axis < s.value()->shape->size(); ++axis) {
    if ((*s.value()->shape)[axis].length < 0) axes.items.push_back(numberOf(axis));
  }
  return axes;
}

Fact readersOf(const Subject& s) {
  if (s.value() == nullptr) return {};
  std::set<std::string> readers;
  const auto& consumers = s.value()->consumers;
  if (consumers.size() > kLongestList) return {};
  for (const NodeId reader : consumers) readers.insert(operatorKeyOf(s.plan().graph().nodes[reader]));
  return Fact::listOf(readers);
}

/// The largest sum of absolute codes, less the zero point, over one index of the first axis.
Fact largestRowSum(const Subject& s) {
  const std::optional<Quantization> quantization = s.quantization();
  const double zero =
      quantization && quantization->zeroPoint.size() == 1 ? quantization->zeroPoint.item() : 0;
  return s.ofValues([zero](const Tensor& tensor) {
    double largest = 0;
    for (std::int64_t row = 0; tensor.rank() > 0 && tensor.size() > 0 && row < tensor.dim(0); ++row) {
      const Tensor codes = toFloat(tensor.row(row));
      double sum = 0;
      for (const float code : codes.values<float>()) sum += std::abs(code - zero);
      largest = std::max(largest, sum);
    }
    return Fact::of(largest);
  });
}

bool isPowerOfTwo(double scale) {
  int exponent = 0;
  return std::frexp(scale, &exponent) == 0.5;
}

using S = const Subject&;
using Q = const Quantization&;

const std::map<std::string, Fact (*)(S)> kFields{
    {"type", [](S s) { return s.facts.types[s.slot] ? Fact::of(nameOf(*s.facts.types[s.slot])) : Fact{}; }},
    {"shape", [](S s) { return s.ofShape([](const Shape& shape) { return Fact::listOf(shape); }); }},
    {"rank", [](S s) { return s.ofShape([](const Shape& shape) { return numberOf(std::ssize(shape)); }); }},
    {"free_axes", freeAxesOf},
    {"stored",
     [](S s) {
       return Fact::truth(s.value() != nullptr && s.value()->constant && s.value()->producer == kNone);
     }},
    {"constant", [](S s) { return Fact::truth(s.plan().isConstant(s.slot)); }},
    {"values", [](S s) { return s.ofValues([](const Tensor& tensor) { return AttributeFact{}(tensor); }); }},
    {"span", [](S s) { return s.ofValues(spanOf); }},
    {"row_sum", largestRowSum},
    {"edge",
     [](S s) { return Fact::truth(s.value() != nullptr && s.facts.atEdge[s.plan().valueAt(s.slot)]); }},
    {"from_shape",
     [](S s) { return Fact::truth(s.value() != nullptr && s.facts.fromShape[s.plan().valueAt(s.slot)]); }},
    {"used",
     [](S s) {
       return Fact::truth(s.value() == nullptr || s.facts.isOutput[s.plan().valueAt(s.slot)] ||
                          !s.value()->consumers.empty());
     }},
    {"producer",
     [](S s) {
       const bool produced = s.value() != nullptr && s.value()->producer != kNone;
       return Fact::of(produced ? operatorKeyOf(s.plan().graph().nodes[s.value()->producer]) : "none");
     }},
    {"readers", readersOf},
    {"quantized", [](S s) { return Fact::truth(s.quantization().has_value()); }},
    {"codes",
     [](S s) {
       const std::optional<Quantization> found = s.quantization();
       if (found) return Fact::of(nameOf(found->grid.codeType));
       return s.facts.types[s.slot] ? Fact::of(nameOf(*s.facts.types[s.slot])) : Fact{};
     }},
    {"scales", [](S s) { return s.ofScale([](Q q) { return numberOf(q.scale.size()); }); }},
    {"scale", [](S s) { return s.ofScale([](Q q) { return spanOf(q.scale); }); }},
    {"zero_point",
     [](S s) { return s.ofScale([](Q q) { return q.zeroPoint ? spanOf(q.zeroPoint) : numberOf(0); }); }},
    {"axis",
     [](S s) { return s.ofScale([](Q q) { return q.perTensor() ? Fact::list() : numberOf(q.grid.axis); }); }},
    {"power_of_two",
     [](S s) {
       return s.ofScale(
           [](Q q) { return Fact::truth(std::ranges::all_of(q.scale.toDoubles(), isPowerOfTwo)); });
     }},
};

/// One node, for the table of names.
struct Owner {
  const ModelFacts& facts;
  NodeId id;

  const Node& node() const { return facts.model->graph().nodes[id]; }
  const Step* weightedStep() const {
    return facts.weightedStep[id] == kNone ? nullptr : &facts.model->plan->step(facts.weightedStep[id]);
  }
};

Fact activationsOf(const Owner& o) {
  Slots slots = slotsOf(o.node().inputs);
  std::erase_if(slots, [&](SlotId slot) { return slot == kNone || o.facts.model->plan->isConstant(slot); });
  slots.insert(slots.end(), o.node().outputs.begin(), o.node().outputs.end());
  return tensorsFact(slots);
}

Fact kernelOf(const Owner& o) {
  const Step* step = o.weightedStep();
  if (step == nullptr || !o.facts.shapes[step->inputs[1]]) return {};
  const Shape& shape = *o.facts.shapes[step->inputs[1]];
  if (step->meaning.op == "MatMul" || shape.size() < 3) return Fact::list();
  const WeightLayout layout = step->meaning.weights->layout;
  int first = 0;
  if (layout == WeightLayout::OIHW || layout == WeightLayout::IOHW) first = 2;
  if (layout == WeightLayout::OHWI || layout == WeightLayout::Depthwise1HWO) first = 1;
  return Fact::listOf(std::span(shape).subspan(first, shape.size() - 2));
}

Fact channelsOf(const Owner& o) {
  const Step* step = o.weightedStep();
  if (step == nullptr) return {};
  Fact channels = Fact::list();
  for (const SlotId slot : {step->inputs[0], step->outputs[0]}) {
    const auto& shape = o.facts.shapes[slot];
    if (!shape || shape->size() < 2) return {};
    channels.items.push_back(numberOf(step->meaning.channelAxis == 1 ? (*shape)[1] : shape->back()));
  }
  return channels;
}

using O = const Owner&;

const std::map<std::string, Fact (*)(O)> kNames{
    {"op", [](O o) { return Fact::of(operatorKeyOf(o.node())); }},
    {"opset",
     [](O o) {
       const auto& opsets = o.facts.model->file->opsets;
       return opsets.contains(o.node().domain) ? numberOf(opsets.at(o.node().domain)) : Fact{};
     }},
    {"ir_version",
     [](O o) {
       const Model& model = *o.facts.model->file;
       const auto found = model.metadata.find("IR version");
       return model.format == Format::Onnx && found != model.metadata.end()
                  ? numberOf(std::stoll(found->second))
                  : Fact::list();
     }},
    {"attributes",
     [](O o) {
       Fact names = Fact::list();
       for (const auto& [name, value] : o.node().attributes) names.items.push_back(Fact::of(name));
       return names;
     }},
    {"input", [](O o) { return tensorsFact(slotsOf(o.node().inputs)); }},
    {"output", [](O o) { return tensorsFact(slotsOf(o.node().outputs)); }},
    {"activations", activationsOf},
    {"weights",
     [](O o) { return o.weightedStep() == nullptr ? Fact{} : tensorFact(o.weightedStep()->inputs[1]); }},
    {"kernel", kernelOf},
    {"channels", channelsOf},
};

}  // namespace

std::string operatorKeyOf(const Node& node) {
  return node.domain.empty() ? node.op : node.domain + ':' + node.op;
}

bool NodeFacts::hasName(const std::string& name) { return kNames.contains(name); }
bool NodeFacts::hasField(const std::string& field) { return kFields.contains(field); }

Fact NodeFacts::named(const std::string& name) const { return kNames.at(name)({facts_, id_}); }

Fact NodeFacts::field(SlotId tensor, const std::string& field) const {
  try {
    return kFields.at(field)({facts_, tensor});
  } catch (const Error&) {
    return {};  // A constant that cannot be folded.
  }
}

std::optional<Fact> NodeFacts::attribute(const std::string& name) const {
  const auto& attributes = facts_.model->graph().nodes[id_].attributes;
  const auto found = attributes.find(name);
  if (found == attributes.end()) return std::nullopt;
  return std::visit(AttributeFact{}, found->second);
}

}  // namespace ql
