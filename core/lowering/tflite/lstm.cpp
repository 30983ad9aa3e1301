#include "core/kernels/products/sequence_lstm.h"
#include "core/lowering/tflite/operators.h"

namespace ql::tflite {
namespace {

constexpr std::size_t kInputs = 24;

/// Sorts what `at(index)` gives for each of the operator's inputs.
template <class T>
LstmParts<T> partsOf(const std::function<T(int)>& at) {
  LstmParts<T> parts{
      .x = at(0), .projection = at(16), .projectionBias = at(17), .state = at(18), .cell = at(19)};
  for (int index = 0; index < 4; ++index) {
    const bool hasPeephole = index != LstmParts<T>::kCell;
    parts.gates[index] = {.input = at(1 + index),
                          .recurrent = at(5 + index),
                          .peephole = hasPeephole ? at(9 + std::min(index, 2)) : T{},
                          .bias = at(12 + index),
                          .norm = at(20 + index)};
  }
  return parts;
}

void requireParts(NodeLowering& n) {
  for (const int index : {0, 2, 3, 4, 6, 7, 8, 13, 14, 15, 18, 19}) n.input(index);
  if (n.optionalInput(1) != kNone) {
    n.input(5);
    n.input(12);
  }
}

std::function<SequenceLstm(const Tensors&)> assembler(NodeLowering& n) {
  return [timeMajor = n.flag("time_major"), cellClip = static_cast<float>(n.real("cell_clip", 0)),
          projectionClip = static_cast<float>(n.real("proj_clip", 0))](const Tensors& in) {
    return SequenceLstm{partsOf<Tensor>([&](int index) { return in[index]; }), timeMajor, cellClip,
                        projectionClip};
  };
}

TensorMap activationNamed(const std::string& name) {
  if (name == "TANH") return [](const Tensor& x) { return unary(UnaryOp::Tanh, x); };
  return [bounds = boundsOf(name)](const Tensor& x) {
    return clamp(x, Tensor::scalar(bounds.lowest), Tensor::scalar(bounds.highest));
  };
}

SlotId emitRealLstm(NodeLowering& n, Slots in, const std::string& activation, const TensorMap& beforeProduct,
                    SlotId out) {
  for (SlotId& slot : in) {
    if (n.plan().isValue(slot) && valueOf(n, slot).quantization) slot = emitDequantized(n, slot);
  }
  return n.emit(
      {.op = "LSTM", .weights = WeightUse{.layout = WeightLayout::OI, .input = 2}, .channelAxis = -1}, in,
      out,
      [assemble = assembler(n), activate = activationNamed(activation), beforeProduct](const Tensors& t) {
        return runLstm(assemble(t), activate, beforeProduct);
      });
}

void emitIntegerLstm(NodeLowering& n, const Slots& in) {
  fixed::LstmCodings codings{partsOf<fixed::Coding>(
      [&](int index) { return isQuantized(n, in[index]) ? codingOf(n, in[index]) : fixed::Coding{}; })};
  if (codings.x.type != DType::Int8 || outputType(n) != DType::Int8 || !codings.cell.isWide())
    refuse("an integer LSTM needs int8 inputs and an int16 cell state");
  const auto& names = n.attribute<std::vector<std::string>>("intermediates");
  if (names.size() != codings.gateScales.size() + 1)
    refuse("an integer LSTM with {} intermediate tensors is not supported", names.size());
  codings.hidden = codingOf(n, n.graph().findValue(names.back()));
  // On the way to a projection the kernel applies this zero point reversed, which moves where values
  // saturate.
  if (in[16] != kNone) codings.hidden.zero = -codings.hidden.zero;
  for (std::size_t gate = 0; gate < codings.gateScales.size(); ++gate) {
    if (in[20 + gate] != kNone)
      codings.gateScales[gate] = codingOf(n, n.graph().findValue(names[gate])).scale;
  }
  emitExact(
      n, in,
      [assemble = assembler(n), codings](const Tensors& t) { return fixed::runLstm(assemble(t), codings); },
      tr("integer LSTM"));
}

}  // namespace

void sequenceLstm(NodeLowering& n) {
  requireParts(n);
  if (n.flag("diagonal_recurrent_tensors")) refuse("diagonal recurrent weights are not supported");
  n.ignore({"intermediates"});  // They matter to the integer kernel alone.
  Slots in = n.inputs(0, kInputs);
  const std::string activation = n.text("fused_activation_function", "NONE");
  const bool symmetric = !n.flag("asymmetric_quantize_inputs");
  if (isQuantized(n, in[0])) {
    n.only(Form::Canonical,
           [&] { emitQuantized(n, emitRealLstm(n, in, "TANH", std::identity(), kNone), n.output()); });
    n.only(Form::Written, [&] { emitIntegerLstm(n, in); });
  } else if (isQuantized(n, in[2])) {
    const DynamicRange rows{.symmetric = symmetric};
    const DeclaredShape& weights = valueOf(n, in[2]).shape.value();
    require(weights.size() == 2, "the weights are not a matrix");
    in[0] = emitDynamicRounding(n, {.symmetric = symmetric, .depth = weights[1].length}, in[0]);
    for (SlotId& slot : in) {
      if (isQuantized(n, slot)) slot = emitDynamicRangeWeights(n, slot);
    }
    emitRealLstm(n, in, activation, [rows](const Tensor& x) { return rows.rounded(x); }, n.output());
  } else {
    emitRealLstm(n, in, activation, std::identity(), n.output());
  }
}

}  // namespace ql::tflite
