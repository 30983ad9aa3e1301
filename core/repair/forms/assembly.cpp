#include "core/repair/forms/assembly.h"

#include <algorithm>
#include <set>

#include "core/graph/graph_builder.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/rounding/quantize.h"
#include "core/lowering/balancing.h"
#include "core/repair/fitting/tensor_fitter.h"

namespace ql::repair {

Assembly::Assembly(const FloatGraph& graph, const Recipe& recipe, const Fitted& fitted)
    : graph_(graph),
      recipe_(recipe),
      fitted_(fitted),
      opsets_(graph.model().file->opsets),
      forms_(graph.graph().values.size()) {}

PartId Assembly::partFor(ValueId id) {
  const Value& value = graph_.graph().values[id];
  return parts_.add({value.name, graph_[id].isFloat ? DType::Float32 : value.type, value.shape,
                     value.constant, value.quantization.copy()});
}

PartId Assembly::partLike(PartId like, const std::string& suffix, std::optional<DType> type,
                          std::optional<Quantization> quantization) {
  return parts_.add({parts_[like].name + suffix, type, parts_[like].shape, {}, std::move(quantization)});
}

PartId Assembly::addConstant(std::string name, Tensor tensor, std::optional<Quantization> quantization) {
  const DType type = tensor.type();
  DeclaredShape shape = declaredShapeOf(tensor.shape());
  return parts_.add({std::move(name), type, std::move(shape), std::move(tensor), std::move(quantization)});
}

void Assembly::addNode(Node node, Parts inputs, Parts outputs) {
  // Subgraphs read these by name.
  for (const ValueId id : node.implicitInputs) claimName(real(id), nameOf(id));
  nodes_.push_back({std::move(node), std::move(inputs), std::move(outputs)});
}

Parts Assembly::realInputsOf(const Node& node) {
  Parts inputs;
  for (const ValueId id : node.inputs) inputs.push_back(real(id));
  return inputs;
}

void Assembly::copyNode(const Node& node, Parts inputs, DType floatType) {
  Parts outputs;
  for (const ValueId id : node.outputs) {
    outputs.push_back(id == kNone ? kNone : partFor(id));
    if (id == kNone) continue;
    if (graph_[id].isFloat) parts_[outputs.back()].type = floatType;
    provide(id, outputs.back());
  }
  addNode(node, std::move(inputs), std::move(outputs));
}

void Assembly::provide(ValueId id, PartId part) {
  Forms& forms = forms_[id];
  const bool isOtherForm = graph_[id].isFloat && parts_[part].type != DType::Float32;
  (!isOtherForm ? forms.plain : (parts_[part].quantization ? forms.codes : forms.half)) = part;
}

PartId Assembly::plain(ValueId id) {
  Forms& forms = forms_[id];
  if (forms.plain != kNone) return forms.plain;
  if (graph_.graph().values[id].constant) return forms.plain = partFor(id);
  return forms.plain = forms.half != kNone ? addCast(forms.half, DType::Float32) : addDequantize(forms.codes);
}

PartId Assembly::half(ValueId id) {
  if (id == kNone || !graph_[id].isFloat) return real(id);
  Forms& forms = forms_[id];
  if (forms.half != kNone) return forms.half;
  const Tensor& constant = graph_.graph().values[id].constant;
  if (!constant) return forms.half = addCast(plain(id), DType::Float16);
  const auto largest = static_cast<float>(infoOf(DType::Float16).highest);
  return forms.half = addConstant(
             nameOf(id),
             cast(clamp(constant, Tensor::scalar(-largest), Tensor::scalar(largest)), DType::Float16));
}

PartId Assembly::divided(ValueId id) {
  const std::vector<float>& factors = fitted_.tensors[id].factors;
  if (factors.empty() || !recipe_.tensors[id].forProductsOnly) return plain(id);
  Forms& forms = forms_[id];
  if (forms.divided == kNone)
    forms.divided = addMultiply(plain(id), addConstant(nameOf(id) + std::string(kBalanceSuffix),
                                                       factorsAlong(graph_[id], factors, true)));
  return forms.divided;
}

PartId Assembly::codes(ValueId id) {
  Forms& forms = forms_[id];
  if (forms.codes == kNone) forms.codes = addQuantize(divided(id), fitted_.tensors[id].quantization);
  return forms.codes;
}

PartId Assembly::operand(ValueId id) {
  if (!fitted_.tensors[id].quantization.scale) return divided(id);
  Forms& forms = forms_[id];
  if (forms.dequantized == kNone) forms.dequantized = addDequantize(codes(id));
  return forms.dequantized;
}

PartId Assembly::real(ValueId id) {
  if (id == kNone) return kNone;
  if (!recipe_.tensors[id].isRoundedForAll()) return plain(id);
  const std::vector<float>& factors = fitted_.tensors[id].factors;
  Forms& forms = forms_[id];
  if (forms.real == kNone)
    forms.real = factors.empty() ? operand(id)
                                 : addMultiply(operand(id), addConstant(nameOf(id) + "_factors",
                                                                        factorsAlong(graph_[id], factors)));
  return forms.real;
}

Tensor Assembly::biasOf(int product) const {
  const Tensor& fitted = fitted_.products[product].bias;
  return fitted ? fitted : graph_.biasOf(graph_.products()[product]);
}

PartId Assembly::addBiasCodes(int product, DType type) {
  const Tensor bias = biasOf(product);
  if (!bias) return kNone;
  const Product& facts = graph_.products()[product];
  const Tensor scale = binary(BinaryOp::Mul, fitted_.products[product].quantization.scale,
                              fitted_.tensors[facts.operands[0]].quantization.scale);
  const Quantization quantization{Grid::of(type), scale};
  const ValueId given = inputOf(graph_.nodeOf(facts), facts.biasInput);
  const std::string name = given != kNone ? nameOf(given) : nameOf(facts.result) + "_bias";
  return addConstant(name + "_quantized", quantize(bias, quantization), quantization);
}

Quantization Assembly::quantizationAt(const Port& port) const {
  const Quantization& inner = fitted_.tensors[port.value].quantization;
  if (inner.grid.codeType == port.type) return inner;
  const auto [lowest, highest] = inner.range();
  Grid grid = Grid::of(*port.type);
  grid.tie = inner.grid.tie;
  return quantizationForRange(grid, Tensor::scalar(lowest), Tensor::scalar(highest), grid.bits() > 8);
}

PartId Assembly::addInput(const Port& port) {
  const PartId part = claimName(partFor(port.value), port.name);
  const std::optional<DType> own = parts_[part].type;
  if (port.type) parts_[part].type = port.type;
  if (codesAtPort(graph_, recipe_.style, port.value)) {
    const Quantization& inner = fitted_.tensors[port.value].quantization;
    parts_[part].quantization = quantizationAt(port);
    provide(port.value, inner.grid.codeType == port.type ? part : addRequantize(part, inner));
  } else {
    const bool isUsable = !own || own == parts_[part].type || port.type == DType::Float16;
    provide(port.value, isUsable ? part : addCast(part, *own));
  }
  return part;
}

PartId Assembly::addOutput(const Port& port) {
  PartId part;
  if (graph_[port.value].isFloat && port.type && isInteger(*port.type)) {
    part = codes(port.value);
    if (parts_[part].type != port.type) part = addRequantize(part, quantizationAt(port));
  } else {
    part = port.type == DType::Float16 ? half(port.value) : real(port.value);
    if (port.type && parts_[part].type && parts_[part].type != port.type) part = addCast(part, *port.type);
  }
  return claimName(part, port.name);
}

PartId Assembly::claimName(PartId part, const std::string& name) {
  if (claims_.contains(name)) return graph_.isTfLite() ? part : claims_.at(name);
  if (std::ranges::any_of(claims_, [&](const auto& claim) { return claim.second == part; })) {
    // TensorFlow Lite lists its outputs by number, so one tensor can serve twice.
    if (graph_.isTfLite()) return part;
    const PartId copy = partLike(part, "", parts_[part].type, parts_[part].quantization.copy());
    addNode({.op = "Identity"}, {part}, {copy});
    part = copy;
  }
  return claims_[name] = part;
}

std::shared_ptr<const Model> Assembly::build() {
  Parts inputs;
  for (const Port& port : recipe_.style.inputs) inputs.push_back(addInput(port));
  for (const NodeId id : graph_.graph().nodes.ids()) translate(id);
  Parts outputs;
  for (const Port& port : recipe_.style.outputs) outputs.push_back(addOutput(port));
  const Model& source = *graph_.model().file;
  return std::make_shared<const Model>(Model{.path = source.path,
                                             .format = source.format,
                                             .opsets = opsets_,
                                             .graph = finish(inputs, outputs),
                                             .functions = source.functions});
}

std::shared_ptr<const Graph> Assembly::finish(const Parts& inputs, const Parts& outputs) {
  GraphBuilder builder(graph_.graph().name);
  ById<PartId, ValueId> ids(parts_.size());
  const auto place = [&](PartId part, const std::string& name) {
    ids[part] = builder.valueNamed(name);
    Value& value = builder.value(ids[part]) = parts_[part];
    value.name = name;
    // In ONNX only nodes say how codes are read.
    if (!graph_.isTfLite()) value.quantization = {};
  };
  for (const auto& [name, part] : claims_) place(part, name);
  const auto idsOf = [&](const Parts& parts) {
    std::vector<ValueId> values;
    for (const PartId part : parts) {
      if (part != kNone && ids[part] == kNone) {
        std::string name = parts_[part].name;
        for (int count = 1; builder.findValue(name) != kNone; ++count)
          name = fmt::format("{}_{}", parts_[part].name, count);
        place(part, name);
      }
      values.push_back(part == kNone ? kNone : ids[part]);
    }
    return values;
  };
  for (const ValueId id : idsOf(inputs)) builder.addInput(id);
  for (const ValueId id : idsOf(outputs)) builder.addOutput(id);
  for (PlacedNode& placed : nodes_) {
    placed.node.inputs = idsOf(placed.inputs);
    placed.node.outputs = idsOf(placed.outputs);
    placed.node.implicitInputs.clear();
    builder.addNode(std::move(placed.node));
  }
  return builder.finish();
}

}  // namespace ql::repair
