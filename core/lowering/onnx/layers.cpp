#include <cmath>

#include "core/kernels/spatial/window_taps.h"
#include "core/lowering/onnx/common.h"

namespace ql::onnx_ops {
namespace {

void emitConv(NodeLowering& n, SlotId out) {
  emitConvolution(n, convolutionOptionsOf(n), n.input(0), n.input(1), n.optionalInput(2), out);
}

void lowerConvTranspose(NodeLowering& n) {
  TransposedConvolutionOptions options{convolutionOptionsOf(n), n.integers("output_padding")};
  options.weightLayout = WeightLayout::IOHW;
  const Shape shape = n.integers("output_shape");
  if (!shape.empty()) options.window.before = options.window.after = {};
  const Meaning meaning{.op = "ConvTranspose",
                        .weights = WeightUse{.layout = WeightLayout::IOHW, .biasInput = 2},
                        .channelAxis = 1};
  n.emit(
      meaning, n.inputs(2, 3), n.output(),
      [=](const Tensors& in) {
        // Some exporters list the batch and the channels too.
        const bool whole = shape.size() == in[0].rank() && !shape.empty();
        return convolveTransposed(in[0], in[1], in[2], options,
                                  whole ? spatialShapeOf(shape, Layout::ChannelsFirst) : shape);
      },
      tr("float convolution"));
}

/// The stored table that a Transpose makes these weights from, as in a decoder with tied embeddings; or
/// kNone.
ValueId tableTransposedTo(const Graph& graph, ValueId weights) {
  if (graph.values[weights].producer == kNone) return kNone;
  const Node& node = graph.nodes[graph.values[weights].producer];
  if (node.op != "Transpose" || !node.domain.empty() || node.inputs.size() != 1 || node.inputs[0] == kNone)
    return kNone;
  const auto order = node.attributes.find("perm");
  const Ints* given = order == node.attributes.end() ? nullptr : std::get_if<Ints>(&order->second);
  const bool swaps =
      node.attributes.empty() || (node.attributes.size() == 1 && given != nullptr && *given == Ints{1, 0});
  return swaps && graph.values[node.inputs[0]].constant.rank() == 2 ? node.inputs[0] : kNone;
}

void lowerMatMul(NodeLowering& n) {
  const SlotId weights = n.input(1);
  // Reading it by rows gives the same product without a copy of the largest tensor.
  const ValueId table = tableTransposedTo(n.graph(), n.node().inputs[1]);
  emitMatMul(n, {.transposeRight = table != kNone}, n.input(0), table == kNone ? weights : SlotId(table),
             kNone, n.output());
}

void emitGemm(NodeLowering& n, SlotId out) {
  const MatMulOptions options{n.flag("transA"), n.flag("transB"), n.real("alpha", 1), n.real("beta", 1)};
  const SlotId bias = n.optionalInput(2);
  emitMatMul(n, options, n.input(0), n.input(1), options.beta == 0 ? kNone : bias, out);
}

/// The activation that ONNX Runtime's optimizer folds into a convolution or a matrix product.
void emitFusedActivation(NodeLowering& n, SlotId x, const std::vector<double>& parameters) {
  const std::string name = n.attribute<std::string>("activation");
  const auto parameter = [&](std::size_t index) {
    require(index < parameters.size(), "activation '{}' lacks a parameter", name);
    return parameters[index];
  };
  const SlotId out = n.output();
  if (name == "Relu") {
    emitClamp(n, x, floatConstant(n, 0), kNone, out);
  } else if (name == "Clip") {
    emitClamp(n, x, floatConstant(n, parameter(0)), floatConstant(n, parameter(1)), out);
  } else if (name == "LeakyRelu") {
    emitLeakyRelu(n, parameter(0), x, out);
  } else if (name == "HardSigmoid") {
    emitHardSigmoid(n, parameter(0), parameter(1), x, out);
  } else if (name == "HardSwish") {
    emitUnary(n, UnaryOp::HardSwish, x, out);
  } else if (name == "Sigmoid" || name == "Tanh") {
    emitUnary(n, name == "Tanh" ? UnaryOp::Tanh : UnaryOp::Sigmoid, x, out);
  } else {
    refuse("'{}' is not supported for attribute '{}'", name, "activation");
  }
}

void lowerFusedConv(NodeLowering& n) {
  SlotId result = n.temporary();
  emitConv(n, result);
  if (n.optionalInput(3) != kNone) result = emitBinary(n, BinaryOp::Add, result, n.input(3), kNone);
  if (!n.has("activation")) {
    emitIdentity(n, result, n.output());
    return;
  }
  using Reals = std::vector<double>;
  emitFusedActivation(n, result,
                      n.has("activation_params") ? n.attribute<Reals>("activation_params") : Reals{});
}

void lowerFusedGemm(NodeLowering& n) {
  const SlotId result = n.temporary();
  emitGemm(n, result);
  std::vector<double> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (n.has(name)) parameters.push_back(n.real(name, 0));
  }
  emitFusedActivation(n, result, parameters);
}

void lowerFusedMatMul(NodeLowering& n) {
  const auto operand = [&](std::size_t index, const char* flag) {
    if (!n.flag(flag)) return n.input(index);
    // The first axis moves behind the batch axes.
    return emitMove(n, "Transpose", {n.input(index)}, kNone, [](const Tensors& in) {
      Ints order = axesFrom(1, in[0].rank() - 1);
      order.insert(order.end(), {0, in[0].rank() - 1});
      return transpose(in[0], order);
    });
  };
  const SlotId left = operand(0, "transBatchA");
  emitMatMul(n, {n.flag("transA"), n.flag("transB"), n.real("alpha", 1)}, left, operand(1, "transBatchB"),
             kNone, n.output());
}

void lowerNhwcConv(NodeLowering& n) {
  ConvolutionOptions options = convolutionOptionsOf(n);
  options.layout = Layout::ChannelsLast;
  options.weightLayout = WeightLayout::OHWI;
  emitConvolution(n, options, n.input(0), n.input(1), n.optionalInput(2), n.output());
}

void lowerGemmFastGelu(NodeLowering& n) {
  emitUnary(n, UnaryOp::GeluTanh, emitMatMul(n, {}, n.input(0), n.input(1), n.optionalInput(2), kNone),
            n.output());
}

void lowerMaxPool(NodeLowering& n) {
  const Window window = windowOf(n);
  emitPool(n, PoolOp::Max, window, Layout::ChannelsFirst, n.input(), n.output());
  const bool columnMajor = n.flag("storage_order");
  if (!wantsOutput(n, 1)) return;
  n.emit({.op = "ArgMax"}, {n.input()}, n.output(1),
         [=](const Tensors& in) { return maxPoolOffsets(in[0], window, columnMajor); });
}

Tensor powerOfMagnitude(const Tensor& x, double exponent) {
  return mapElements(x, [exponent](auto value) { return std::pow(std::abs(value), exponent); });
}

void lowerLpPool(NodeLowering& n) {
  const auto p = static_cast<double>(n.integer("p", 2));
  compute(n, {n.input()}, [p, window = windowOf(n)](const Tensors& in) {
    return powerOfMagnitude(pool(PoolOp::Sum, powerOfMagnitude(in[0], p), window, Layout::ChannelsFirst),
                            1 / p);
  });
}

void lowerGlobalLpPool(NodeLowering& n) {
  compute(n, {n.input()}, [p = static_cast<double>(n.integer("p", 2))](const Tensors& in) {
    const Tensor powers = powerOfMagnitude(widened(in[0]), p);
    return cast(powerOfMagnitude(reduce(ReduceOp::Sum, powers, axesFrom(2, powers.rank()), true), 1 / p),
                in[0].type());
  });
}

template <ReduceOp Op>
void lowerGlobalPool(NodeLowering& n) {
  emitGlobalPool(n, Op, Layout::ChannelsFirst, n.input(), n.output());
}

}  // namespace

SlotId emitGlobalPool(NodeLowering& n, ReduceOp op, Layout layout, SlotId x, SlotId out) {
  const Meaning meaning{.op = op == ReduceOp::Max ? "MaxPool" : "AveragePool",
                        .channelAxis = channelAxisOf(layout)};
  return n.emit(meaning, {x}, out, [=](const Tensors& in) {
    const int rank = in[0].rank();
    return reduce(op, in[0], layout == Layout::ChannelsFirst ? axesFrom(2, rank) : axesFrom(1, rank - 1),
                  true);
  });
}

SlotId emitAveragePool(NodeLowering& n, Layout layout, SlotId x, SlotId out) {
  const PoolOp op = n.flag("count_include_pad") ? PoolOp::AverageWithPadding : PoolOp::Average;
  return emitPool(n, op, windowOf(n), layout, x, out);
}

Operators layerOperators() {
  using N = NodeLowering;
  return {
      {"Conv", 1, [](N& n) { emitConv(n, n.output()); }},
      {"ConvTranspose", 1, lowerConvTranspose},
      {"Gemm", 7, [](N& n) { emitGemm(n, n.output()); }},
      {"MatMul", 1, lowerMatMul},
      {"MaxPool", 1, lowerMaxPool},
      {"AveragePool", 1, [](N& n) { emitAveragePool(n, Layout::ChannelsFirst, n.input(), n.output()); }},
      {"LpPool", 2, lowerLpPool},
      {"GlobalAveragePool", 1, lowerGlobalPool<ReduceOp::Mean>},
      {"GlobalMaxPool", 1, lowerGlobalPool<ReduceOp::Max>},
      {"GlobalLpPool", 2, lowerGlobalLpPool},
      {"NhwcMaxPool", 1,
       [](N& n) { emitPool(n, PoolOp::Max, windowOf(n), Layout::ChannelsLast, n.input(), n.output()); },
       kMicrosoft},
      {"NhwcConv", 1, lowerNhwcConv, kMicrosoft},
      {"GemmFastGelu", 1, lowerGemmFastGelu, kMicrosoft},
      {"FusedConv", 1, lowerFusedConv, kMicrosoft},
      {"FusedGemm", 1, lowerFusedGemm, kMicrosoft},
      {"FusedMatMul", 1, lowerFusedMatMul, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
