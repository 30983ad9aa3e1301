#include <algorithm>

#include "core/kernels/moving/movement.h"
#include "core/kernels/products/hadamard.h"
#include "core/lowering/tflite/operators.h"

namespace ql::tflite {
namespace {

constexpr const char* kRotate = "Rotate";

/// The step that gave the values, looking back through changes of shape; or null.
const Step* stepBeforeReshapes(const Plan& plan, SlotId slot) {
  for (StepId id = plan.producerOf(slot, Form::Canonical); id != kNone;) {
    const Step& step = plan.step(id);
    if (step.meaning.op != "Reshape" || step.inputs.empty() || step.inputs[0] == kNone) return &step;
    id = plan.producerOf(step.inputs[0], Form::Canonical);
  }
  return nullptr;
}

/// The look-up in a quantized table that gave the slot's values, if one did.
std::optional<Step> lookUpBehind(const NodeLowering& n, SlotId slot) {
  const Step* step = stepBeforeReshapes(n.plan(), slot);
  if (step == nullptr) return std::nullopt;
  const Node& node = n.graph().nodes[step->node];
  const bool found = node.op == "EMBEDDING_LOOKUP" && step->meaning.weights && isQuantized(n, node.inputs[1]);
  return found ? std::optional(*step) : std::nullopt;
}

bool feedsOnlyQuantizedLayers(const NodeLowering& n, ValueId value) {
  const Graph& graph = n.graph();
  for (; value != kNone && graph.values[value].consumers.size() == 1;) {
    const Node& reader = graph.nodes[graph.values[value].consumers[0]];
    if (reader.op != "RESHAPE" || reader.outputs.empty()) break;
    value = reader.outputs[0];
  }
  if (value == kNone || graph.values[value].consumers.empty()) return false;
  return std::ranges::all_of(graph.values[value].consumers, [&](NodeId id) {
    const Node& reader = graph.nodes[id];
    return reader.op == "FULLY_CONNECTED" && reader.inputs.size() > 1 && isQuantized(n, reader.inputs[1]);
  });
}

/// Rotated values stand for nothing in the reference. So a rotation before a layer is a mere move, and one
/// after a look-up becomes part of that.
void emitRotation(NodeLowering& n, std::int64_t size, const Shape& shape) {
  const auto rotated = [size, shape](const Tensor& x) {
    const Tensor result = rotateByHadamard(x, size);
    return shape.empty() ? result : reshape(result, shape);
  };
  const SlotId x = n.input();
  if (auto lookUp = lookUpBehind(n, x)) {
    lookUp->meaning.weights->rotation = size;
    n.emit(lookUp->meaning, lookUp->inputs, n.output(),
           [rotated, rows = lookUp->kernel](const Tensors& in) { return rotated(rows(in)[0]); });
    return;
  }
  n.emit({.op = kRotate, .role = Role::Move, .grid = {.blockSize = size}}, {x}, n.output(),
         [rotated](const Tensors& in) { return rotated(in[0]); });
}

}  // namespace

void hadamardRotation(NodeLowering& n) {
  const Ints signs = n.integers("random_binary_vector");
  if (std::ranges::count(signs, 1) != std::ssize(signs))
    refuse("attribute '{}' is not supported", "random_binary_vector");
  if (isQuantized(n, n.input()))
    refuse("type {} is not supported", nameOf(valueOf(n, n.input()).type.value()));
  emitRotation(n, n.attribute<std::int64_t>("hadamard_size"), {});
}

bool lowerIfRotation(NodeLowering& n) {
  const Node& node = n.node();
  if (node.op != "FULLY_CONNECTED" || node.inputs.size() < 2 || node.outputs.size() != 1) return false;
  if (n.optionalInput(2) != kNone || n.text("fused_activation_function", "NONE") != "NONE") return false;
  const Tensor& matrix = valueOf(n, n.input(1)).constant;
  if (!matrix || isQuantized(n, n.input()) || !isHadamardRotation(matrix)) return false;
  if (!lookUpBehind(n, n.input()) && !feedsOnlyQuantizedLayers(n, node.outputs[0])) return false;
  n.ignore({"weights_format", "asymmetric_quantize_inputs", "quantized_bias_type"});
  emitRotation(n, matrix.dim(0), n.flag("keep_num_dims") ? Shape{} : Shape{-1, matrix.dim(0)});
  return true;
}

std::int64_t rotationBehind(const Plan& plan, SlotId slot) {
  const Step* step = stepBeforeReshapes(plan, slot);
  return step != nullptr && step->meaning.op == kRotate ? step->meaning.grid.blockSize : 0;
}

}  // namespace ql::tflite
