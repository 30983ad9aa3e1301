#include <algorithm>

#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/rounding/quantize.h"
#include "core/lowering/tflite/operators.h"

namespace ql::tflite {
namespace {

const DeclaredShape& shapeOf(NodeLowering& n, std::size_t input) {
  return valueOf(n, n.input(input)).shape.value();
}

std::int64_t weightsLength(NodeLowering& n, std::int64_t axis) {
  return shapeOf(n, 1)[resolveAxis(axis, shapeOf(n, 1).size())].length;
}

bool isDynamicRange(NodeLowering& n, std::size_t dataInput = 0) {
  return isQuantized(n, n.input(1)) && !isQuantized(n, n.input(dataInput));
}

/// Takes the operands without their zero points, as float32, and gives exact int64 sums.
using ExactSums = std::function<Tensor(const Tensor& x, const Tensor& weights, const Tensor& extra)>;

struct IntegerLayer {
  std::size_t dataInput = 0;
  SlotId extra = kNone;
  SlotId bias = kNone;
  int channelAxis = 0;  ///< Of the weights.
  /// The kernels for one scale multiply it with the input's in float. Those for many work in double.
  bool isPerChannelKernel = true;
  bool wideSums = false;
  std::string kernelName;
  ExactSums sums;
};

void emitIntegerLayer(NodeLowering& n, const IntegerLayer& layer) {
  const fixed::Coding input = codingOf(n, n.input(layer.dataInput));
  if (!isQuantized(n, n.input(1))) refuse("quantized and unquantized inputs are mixed");
  const Quantization weights = *valueOf(n, n.input(1)).quantization;
  if (weights.grid.blockSize > 0 || isFloat(weights.grid.codeType))
    refuse("an integer operator cannot have weights of this kind");
  require(weights.perTensor() || weights.grid.axis == resolveAxis(layer.channelAxis, shapeOf(n, 1).size()),
          "the weights have their scales along axis {}, which is not that of the output channels",
          weights.grid.axis);
  fixed::Rescaling rescaling{.wideSums = layer.wideSums, .output = outputCoding(n, layer.dataInput)};
  for (const float scale : weights.scale.values<float>()) {
    const double product = layer.isPerChannelKernel ? double{input.scale} * scale : input.scale * scale;
    rescaling.multipliers.push_back(fixed::Multiplier::of(product / rescaling.output.scale));
  }
  // The kernels for many scales take the weights to be symmetric, whatever the file says.
  const Tensor zeroPoint = layer.isPerChannelKernel ? Tensor() : weights.zeroPoint;
  const SlotId centered = n.emit({.op = "Sub"}, {n.input(1)}, kNone,
                                 [zeroPoint](const Tensors& in) { return centerCodes(in[0], zeroPoint); });
  const auto compute = [rescaling, sums = layer.sums, zero = Tensor::scalar(input.zero)](const Tensors& in) {
    return fixed::rescale(sums(centerCodes(in[0], zero), in[1], in[3]), in[2], rescaling);
  };
  emitExact(n, {n.input(layer.dataInput), centered, layer.bias, layer.extra}, compute, layer.kernelName);
}

bool hasType(NodeLowering& n, SlotId slot, DType type) {
  return slot != kNone && valueOf(n, slot).type == type;
}

/// 16-bit operators sum in 64 bits, unless their bias has 32.
bool sumsAreWide(NodeLowering& n, SlotId x, SlotId bias) {
  return hasType(n, x, DType::Int16) && !hasType(n, bias, DType::Int32);
}

ConvolutionOptions convolutionOptions(NodeLowering& n) {
  n.ignore({"quantized_bias_type", "depth_multiplier"});  // The tensors say the same.
  const bool depthwise = n.node().op == "DEPTHWISE_CONV_2D";
  return {.window = windowOf(n),
          .layout = Layout::ChannelsLast,
          .weightLayout = depthwise ? WeightLayout::Depthwise1HWO : WeightLayout::OHWI};
}

void convolution(NodeLowering& n, const Slots& in, const Slots& out) {
  const ConvolutionOptions options = convolutionOptions(n);
  SlotId x = in[0];
  if (isDynamicRange(n)) {
    // Only the oldest kernel is symmetric: one scale for the weights, and no groups.
    const auto scales = valueOf(n, n.input(1)).quantization->scale.values<float>();
    const bool oneScale = std::ranges::count(scales, scales[0]) == std::ssize(scales);
    const bool plain = options.weightLayout == WeightLayout::OHWI && !shapeOf(n, 0).empty() &&
                       shapeOf(n, 0).back().length == weightsLength(n, -1);
    x = emitDynamicRounding(n, {.symmetric = oneScale && plain}, x);
  }
  emitConvolution(n, options, x, in[1], in[2], out[0]);
}

void exactConvolution(NodeLowering& n) {
  const ConvolutionOptions options = convolutionOptions(n);
  emitIntegerLayer(
      n, {.bias = n.optionalInput(2),
          .channelAxis = options.weightLayout == WeightLayout::OHWI ? 0 : -1,
          .isPerChannelKernel = !hasType(n, n.input(), DType::UInt8),
          .wideSums = sumsAreWide(n, n.input(), n.optionalInput(2)),
          .kernelName = tr("integer convolution"),
          .sums = [convolve = Convolution(options)](const Tensor& x, const Tensor& weights, const Tensor&) {
            return convolve.exact(x, weights);
          }});
}

/// Takes x, the weights, the bias and the shape of the result.
Function transposedKernel(NodeLowering& n) {
  TransposedConvolutionOptions options{convolutionOptions(n)};
  if (options.window.padding == Padding::Explicit) options.window.before = options.window.after = {0, 0};
  return [options](const Tensors& in) {
    return convolveTransposed(in[0], in[1], in[2], options, spatialShapeOf(in[3].toInts(), options.layout));
  };
}

void transposedConvolution(NodeLowering& n, const Slots& in, const Slots& out) {
  const SlotId x = isDynamicRange(n, 2) ? emitDynamicRounding(n, {.symmetric = false}, in[2]) : in[2];
  n.emit({.op = "ConvTranspose",
          .weights = WeightUse{.layout = WeightLayout::OHWI, .biasInput = 2},
          .channelAxis = -1},
         {x, in[1], in[3], in[0]}, out[0], transposedKernel(n));
}

void exactTransposedConvolution(NodeLowering& n) {
  const auto sums = [kernel = transposedKernel(n)](const Tensor& x, const Tensor& weights,
                                                   const Tensor& shape) {
    return sumExactly(x, largestAbsoluteSum(weights, WeightLayout::OI),
                      [&](const Tensor& digits) { return kernel({digits, weights, {}, shape}); });
  };
  emitIntegerLayer(n, {.dataInput = 2,
                       .extra = n.input(0),
                       .bias = n.optionalInput(3),
                       .isPerChannelKernel = !hasType(n, n.input(2), DType::UInt8),
                       .wideSums = sumsAreWide(n, n.input(2), n.optionalInput(3)),
                       .kernelName = tr("integer transposed convolution"),
                       .sums = sums});
}

void fullyConnected(NodeLowering& n, const Slots& in, const Slots& out) {
  n.ignore({"quantized_bias_type"});
  if (n.text("weights_format", "DEFAULT") != "DEFAULT") refuse("shuffled weights are not supported");
  require(shapeOf(n, 1).size() == 2, "the weights are not a matrix");
  // Only XNNPACK runs blocks of weights, and it rounds the input asymmetrically whatever the file says.
  const bool inBlocks = isQuantized(n, n.input(1)) && valueOf(n, n.input(1)).quantization->grid.blockSize > 0;
  const bool symmetric = !n.flag("asymmetric_quantize_inputs") && !inBlocks;
  const std::int64_t depth = weightsLength(n, 1);
  const bool isMatrix = shapeOf(n, 0).size() == 2 && shapeOf(n, 0)[1].length == depth;
  const bool keepsShape = n.flag("keep_num_dims") && !isMatrix;
  SlotId x = in[0];
  if (!isMatrix && !keepsShape) {
    const SlotId weights = depth < 0 ? in[1] : kNone;
    x = emitMove(n, "Reshape", {x, weights}, kNone,
                 [depth](const Tensors& t) { return reshape(t[0], {-1, t[1] ? t[1].dim(1) : depth}); });
  }
  if (isDynamicRange(n))
    x = emitDynamicRounding(n, {.symmetric = symmetric, .depth = keepsShape ? depth : 0}, x);
  emitMatMul(n, {.transposeRight = true, .rotation = rotationBehind(n.plan(), in[0])}, x, in[1], in[2],
             out[0]);
}

void exactFullyConnected(NodeLowering& n) {
  const auto sums = [keepsShape = n.flag("keep_num_dims")](const Tensor& x, const Tensor& weights,
                                                           const Tensor&) {
    return matmulExact(keepsShape ? x : reshape(x, {-1, weights.dim(1)}), weights, true);
  };
  const auto& weights = valueOf(n, n.input(1)).quantization;
  emitIntegerLayer(n, {.bias = n.optionalInput(2),
                       .isPerChannelKernel = weights && !weights->perTensor(),
                       .wideSums = sumsAreWide(n, n.input(), n.optionalInput(2)),
                       .kernelName = tr("integer matrix product"),
                       .sums = sums});
}

void batchMatMul(NodeLowering& n, const Slots& in, const Slots& out) {
  const MatMulOptions options{.transposeLeft = n.flag("adj_x"), .transposeRight = n.flag("adj_y")};
  const DynamicRange range{.symmetric = !n.flag("asymmetric_quantize_inputs"),
                           .depth = weightsLength(n, options.transposeRight ? -1 : -2),
                           .depthAxis = options.transposeLeft ? -2 : -1};
  emitMatMul(n, options, isDynamicRange(n) ? emitDynamicRounding(n, range, in[0]) : in[0], in[1], kNone,
             out[0]);
}

Tensor swapLastAxes(const Tensor& x) {
  Ints order = axesFrom(0, x.rank());
  std::swap(order[resolveAxis(-2, x.rank())], order.back());
  return transpose(x, order);
}

void exactBatchMatMul(NodeLowering& n) {
  const auto sums = [left = n.flag("adj_x"), right = n.flag("adj_y")](const Tensor& x, const Tensor& y,
                                                                      const Tensor&) {
    return matmulExact(left ? swapLastAxes(x) : x, y, right);
  };
  emitIntegerLayer(n, {.isPerChannelKernel = false,
                       .wideSums = codingOf(n, n.input(1)).isWide(),
                       .kernelName = tr("integer matrix product"),
                       .sums = sums});
}

}  // namespace

OperatorTable weightedOperators() {
  const auto withBias = [](int inputs, RealSteps real, Lowering exact, int dataInput = 0) {
    return Computation{.inputs = inputs,
                       .real = std::move(real),
                       .exact = std::move(exact),
                       .dataInput = dataInput,
                       .hasBias = true,
                       .hasWeights = true};
  };
  return {
      {"CONV_2D", withBias(3, convolution, exactConvolution)},
      {"DEPTHWISE_CONV_2D", withBias(3, convolution, exactConvolution)},
      {"TRANSPOSE_CONV", withBias(4, transposedConvolution, exactTransposedConvolution, 2)},
      {"FULLY_CONNECTED", withBias(3, fullyConnected, exactFullyConnected)},
      {"BATCH_MATMUL",
       Computation{.inputs = 2, .real = batchMatMul, .exact = exactBatchMatMul, .hasWeights = true}},
  };
}

}  // namespace ql::tflite
