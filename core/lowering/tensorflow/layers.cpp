#include <cmath>

#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/spatial/resize.h"
#include "core/lowering/tensorflow/fix_neuron.h"
#include "core/lowering/tensorflow/operators.h"

/// Convolutions, matrix products, normalizations, pools and reductions.
namespace ql::tf {
namespace {

/// TensorFlow gives a window's lists for the batch and the channels too.
Ints spatialPartOf(NodeLowering& n, const char* name, const Ints& list, std::int64_t neutral) {
  if (list.empty()) return list;
  const Layout layout = layoutOf(n);
  Ints spatial = spatialShapeOf(list, layout);
  if (list != shapeIn(layout, neutral, neutral, spatial))
    refuse("attribute '{}' may apply to the spatial axes only", name);
  return spatial;
}

Window windowOf(NodeLowering& n) {
  Window window{.size = spatialPartOf(n, "ksize", n.integers("ksize"), 1),
                .strides = spatialPartOf(n, "strides", n.integers("strides"), 1),
                .dilations = spatialPartOf(n, "dilations", n.integers("dilations"), 1)};
  const std::string& padding = n.attribute<std::string>("padding");
  const Ints pairs = n.integers("explicit_paddings");
  if (padding == "SAME") {
    window.padding = Padding::SameUpper;
  } else if (padding == "EXPLICIT") {
    std::array<Ints, 2> sides;
    for (std::size_t index = 0; index < pairs.size(); ++index) sides[index % 2].push_back(pairs[index]);
    window.before = spatialPartOf(n, "explicit_paddings", sides[0], 0);
    window.after = spatialPartOf(n, "explicit_paddings", sides[1], 0);
  } else if (padding != "VALID") {
    refuse("padding {} is not supported", padding);
  }
  return window;
}

ConvolutionOptions convolutionOptions(NodeLowering& n, WeightLayout weightLayout) {
  n.ignore({"use_cudnn_on_gpu"});
  return {.window = windowOf(n), .layout = layoutOf(n), .weightLayout = weightLayout};
}

SlotId weightsOf(NodeLowering& n) {
  return n.has("weights") ? deployedConstant(n, "weights", "wpos") : n.input(1);
}

SlotId biasOf(NodeLowering& n) { return deployedConstant(n, "bias", "bpos"); }

Lowering convolution(WeightLayout weightLayout) {
  return [weightLayout](NodeLowering& n, SlotId out) {
    const SlotId weights = weightsOf(n);
    emitConvolution(n, convolutionOptions(n, weightLayout), n.input(), weights, biasOf(n), out);
  };
}

/// Conv2DBackpropInput takes its result's shape first. Deconv2d, its deploy form, has dropped it.
void transposedConvolution(NodeLowering& n, SlotId out) {
  const bool deployed = n.has("weights");
  TransposedConvolutionOptions options{convolutionOptions(n, WeightLayout::HWOI), {}};
  if (options.window.before.empty()) options.window.before = options.window.after = {0, 0};
  const Meaning meaning{.op = "ConvTranspose",
                        .weights = WeightUse{.layout = WeightLayout::HWOI, .biasInput = 2},
                        .channelAxis = channelAxisOf(options.layout)};
  const Slots operands{n.input(deployed ? 0 : 2), weightsOf(n), biasOf(n), deployed ? kNone : n.input(0)};
  n.emit(meaning, operands, out, [options](const Tensors& in) {
    Shape spatial = in[3] ? in[3].toInts() : Shape{};
    if (spatial.size() > 2) spatial = spatialShapeOf(spatial, options.layout);
    return convolveTransposed(in[0], in[1], in[2], options, spatial);
  });
}

Lowering matrixProduct(const char* transposeLeft, const char* transposeRight) {
  return [=](NodeLowering& n, SlotId out) {
    n.ignore({"grad_a", "grad_b", "grad_x", "grad_y"});
    const SlotId weights = weightsOf(n);
    emitMatMul(n, {n.flag(transposeLeft), n.flag(transposeRight)}, n.input(), weights, biasOf(n), out);
  };
}

void biasAdd(NodeLowering& n, SlotId out) {
  const SlotId bias = n.input(1);
  if (layoutOf(n) == Layout::ChannelsLast) {
    emitBinary(n, BinaryOp::Add, n.input(), bias, out);
    return;
  }
  n.emit({.op = "Add", .channelAxis = 1}, {n.input(), bias}, out,
         [](const Tensors& in) { return binary(BinaryOp::Add, in[0], alongAxis(in[1], 1, in[0].rank())); });
}

/// The mean and the variance of each channel over the whole batch.
Tensors batchMoments(const Tensor& x, Layout layout) {
  Ints axes = axesFrom(0, x.rank());
  std::erase(axes, resolveAxis(channelAxisOf(layout), x.rank()));
  const Tensor mean = reduce(ReduceOp::Mean, x, axes, true);
  const Tensor squares = unary(UnaryOp::Square, binary(BinaryOp::Sub, x, mean));
  return {mean.reshaped({mean.size()}), reduce(ReduceOp::Mean, squares, axes, false)};
}

void fusedBatchNorm(NodeLowering& n, SlotId out) {
  n.ignore({"exponential_avg_factor"});  // It changes only the running averages, which we do not compute.
  const Layout layout = layoutOf(n);
  Slots operands = n.inputs(5, 5);
  if (n.flag("is_training", true)) {
    operands[3] = n.temporary();
    operands[4] = n.temporary();
    n.emitMany({.op = "Moments", .role = Role::Describe}, {operands[0]}, {operands[3], operands[4]},
               [layout](const Tensors& in) { return batchMoments(in[0], layout); });
  }
  emitBatchNorm(n, operands, n.real("epsilon", 1e-4), layout, out);
}

/// The batch norm of the oldest graphs. Its inputs are x, mean, variance, bias and scale.
void globalBatchNorm(NodeLowering& n, SlotId out) {
  const Slots in = n.inputs(5, 5);
  SlotId scale = in[4];
  if (!n.flag("scale_after_normalization"))
    scale = n.constant(Tensor::filled(DType::Float32, n.plan().constant(scale).shape(), 1));
  emitBatchNorm(n, {in[0], scale, in[3], in[1], in[2]}, n.attribute<double>("variance_epsilon"),
                Layout::ChannelsLast, out);
}

void localResponseNorm(NodeLowering& n, SlotId out) {
  const std::int64_t radius = n.integer("depth_radius", 5);
  require(radius >= 0 && radius < INT16_MAX, "a radius of {} is not possible", radius);
  const Window window{.size = {2 * radius + 1}, .padding = Padding::SameUpper};
  n.emit({.op = "LRN", .channelAxis = -1}, {n.input()}, out,
         [window, bias = n.real("bias", 1), alpha = n.real("alpha", 1),
          beta = n.real("beta", 0.5)](const Tensors& in) {
           const Tensor& x = in[0];
           const Shape rows{productOf(x.shape(), 0, resolveAxis(-1, x.rank())), 1, x.dim(-1)};
           const Tensor sums =
               pool(PoolOp::Sum, unary(UnaryOp::Square, x).reshaped(rows), window, Layout::ChannelsFirst);
           const Tensor divisor =
               mapElements(sums, [=](double sum) { return std::pow(bias + alpha * sum, beta); });
           return binary(BinaryOp::Div, x, divisor.reshaped(x.shape()));
         });
}

Lowering resizing(Interpolation interpolation) {
  return [interpolation](NodeLowering& n, SlotId out) {
    const bool nearest = interpolation == Interpolation::Nearest;
    ResizeOptions options{interpolation, Coordinates::Asymmetric, NearestRule::Floor};
    if (n.flag("half_pixel_centers"))
      options.coordinates = nearest ? Coordinates::PixelCentre : Coordinates::HalfPixel;
    if (n.flag("align_corners"))
      options = {interpolation, Coordinates::AlignCorners, NearestRule::RoundTieUp};
    n.emit({.op = "Resize", .channelAxis = -1}, n.inputs(2, 2), out, [=](const Tensors& in) {
      const Ints size = in[1].reshaped({2}).toInts();
      return resize(nearest ? in[0] : toFloat(in[0]), {{1, size[0]}, {2, size[1]}}, options);
    });
  };
}

Lowering pooling(PoolOp op) {
  return [op](NodeLowering& n, SlotId out) { emitPool(n, op, windowOf(n), layoutOf(n), n.input(), out); };
}

Lowering reduction(ReduceOp op) {
  return [op](NodeLowering& n, SlotId out) {
    emitReduce(n, op, n.input(), n.input(1), n.flag("keep_dims"), out);
  };
}

Lowering positionOfExtreme(const char* name, ReduceOp op) {
  return [=](NodeLowering& n, SlotId out) {
    n.emit({.op = name}, {n.input()}, out,
           [op, axis = constantInteger(n, 1), type = typeIn(n, "output_type", DType::Int64)](
               const Tensors& in) { return cast(argExtreme(op, in[0], axis, false), type); });
  };
}

void logSoftmax(NodeLowering& n, SlotId out) {
  n.emit({.op = "LogSoftmax"}, {n.input()}, out, [](const Tensors& in) { return softmax(in[0], -1, true); });
}

}  // namespace

OperatorTable layerOperators() {
  return {
      {"ArgMax", positionOfExtreme("ArgMax", ReduceOp::Max)},
      {"ArgMin", positionOfExtreme("ArgMin", ReduceOp::Min)},
      {"AvgPool", pooling(PoolOp::Average)},
      {"AvgPool3D", pooling(PoolOp::Average)},
      {"BatchMatMul", matrixProduct("adj_x", "adj_y")},
      {"BatchMatMulV2", matrixProduct("adj_x", "adj_y")},
      {"BatchNormWithGlobalNormalization", globalBatchNorm},
      {"BiasAdd", biasAdd},
      {"BiasAddV1", biasAdd},
      {"Conv2D", convolution(WeightLayout::HWIO)},
      {"Conv2DBackpropInput", transposedConvolution},
      {"Conv3D", convolution(WeightLayout::HWIO)},
      {"Deconv2d", transposedConvolution},
      {"DepthwiseConv2dNative", convolution(WeightLayout::DepthwiseHWCM)},
      {"FusedBatchNorm", fusedBatchNorm},
      {"FusedBatchNormV2", fusedBatchNorm},
      {"FusedBatchNormV3", fusedBatchNorm},
      {"LRN", localResponseNorm},
      {"LogSoftmax", logSoftmax},
      {"MatMul", matrixProduct("transpose_a", "transpose_b")},
      {"Max", reduction(ReduceOp::Max)},
      {"MaxPool", pooling(PoolOp::Max)},
      {"MaxPool3D", pooling(PoolOp::Max)},
      {"Mean", reduction(ReduceOp::Mean)},
      {"Min", reduction(ReduceOp::Min)},
      {"Prod", reduction(ReduceOp::Product)},
      {"ResizeBilinear", resizing(Interpolation::Linear)},
      {"ResizeNearestNeighbor", resizing(Interpolation::Nearest)},
      {"Softmax", [](NodeLowering& n, SlotId out) { emitSoftmax(n, n.input(), -1, out); }},
      {"Sum", reduction(ReduceOp::Sum)},
  };
}

}  // namespace ql::tf
