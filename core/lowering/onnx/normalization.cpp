#include <cmath>

#include "core/lowering/onnx/common.h"

namespace ql::onnx_ops {
namespace {

constexpr double kEpsilon = 1e-5F;

/// Applies `function` to x as a matrix whose rows hold all axes from `axis` on.
Tensor overRows(const Tensor& x, std::int64_t axis, const std::function<Tensor(const Tensor&)>& function) {
  const int first = resolveAxis(axis, x.rank());
  const Shape matrix{productOf(x.shape(), 0, first), productOf(x.shape(), first, x.rank())};
  return function(x.reshaped(matrix)).reshaped(x.shape());
}

Tensor logSoftmax(const Tensor& x, std::int64_t axis) { return softmax(x, axis, true); }

Tensor hardmax(const Tensor& x, std::int64_t axis) {
  const Tensor positions = alongAxis(countingUp(x.dim(axis)), axis, x.rank());
  return cast(relate(Relation::Equal, positions, argExtreme(ReduceOp::Max, x, axis, true)), x.type());
}

template <Tensor (*F)(const Tensor&, std::int64_t)>
void lowerAlongAxis(NodeLowering& n) {
  compute(n, {n.input()}, [axis = n.integer("axis", -1)](const Tensors& in) { return F(in[0], axis); });
}

template <Tensor (*F)(const Tensor&, std::int64_t)>
void lowerOverRows(NodeLowering& n) {
  compute(n, {n.input()}, [axis = n.integer("axis", 1)](const Tensors& in) {
    return overRows(in[0], axis, [](const Tensor& rows) { return F(rows, 1); });
  });
}

void lowerBatchNormalization(NodeLowering& n) {
  n.ignore({"momentum"});
  // Before opset 14, asking for the statistics is what selects training.
  if (n.flag("training_mode") || wantsOutput(n, 1)) refuse("training mode is not supported");
  const double epsilon = n.real("epsilon", kEpsilon);
  if (n.flag("spatial", true)) {
    emitBatchNorm(n, n.inputs(5, 5), epsilon, Layout::ChannelsFirst, n.output());
    return;
  }
  n.emit({.op = "BatchNormalization", .epsilon = epsilon}, n.inputs(5, 5), n.output(), [epsilon](Tensors in) {
    const Shape shape = in[0].shape();
    // Files that say so often have parameters for each channel all the same.
    if (in[1].size() != in[0].dim(1)) in[0] = reshape(in[0], {shape[0], -1});
    return batchNorm(in, epsilon, 1).reshaped(shape);
  });
}

/// Statistics are always taken in double, which meets any stash_type.
template <bool Centered>
void lowerLayerNormalization(NodeLowering& n) {
  const std::int64_t axis = n.integer("axis", -1);
  const double epsilon = n.real("epsilon", kEpsilon);
  const DType stash = typeAttribute(n, "stash_type").value_or(DType::Float32);
  const Meaning meaning{.op = Centered ? "LayerNormalization" : "RMSNormalization", .channelAxis = -1};
  n.emitMany(meaning, n.inputs(2, 3), allOutputs(n, Centered ? 3 : 2), [=](const Tensors& in) -> Tensors {
    const auto [values, mean, inverse] = standardize(in[0], axis, epsilon, Centered);
    Tensor result = cast(scaleAndShift(values, in[1], in[2]), Centered ? in[0].type() : in[1].type());
    if (!Centered) return {std::move(result), cast(inverse, stash)};
    return {std::move(result), cast(mean, stash), cast(inverse, stash)};
  });
}

/// Inputs: x, skip, scale, [shift,] bias. The fourth output is the sum that was normalized.
template <bool Centered>
void lowerSkipLayerNormalization(NodeLowering& n) {
  const SlotId bias = n.optionalInput(Centered ? 4 : 3);
  const SlotId x = bias == kNone ? n.input() : emitBinary(n, BinaryOp::Add, n.input(), bias, kNone);
  const SlotId sum = emitBinary(n, BinaryOp::Add, x, n.input(1), n.output(3));
  emitLayerNorm(n, {sum, n.input(2), Centered ? n.optionalInput(3) : kNone}, n.real("epsilon", 1e-12F),
                Centered, n.output());
}

/// `scale` and `bias` have one value for each channel, or else for each group.
Tensor groupNorm(const Tensors& in, std::int64_t groups, double epsilon) {
  const Tensor& x = in[0];
  require(groups > 0 && x.dim(1) % groups == 0, "{} channels cannot form {} groups", x.dim(1), groups);
  const Tensor values = standardize(reshape(x, {x.dim(0), groups, -1}), 2, epsilon).values;
  const std::int64_t count = in[1].size();
  require((count == groups || count == x.dim(1)) && in[2].size() == count,
          "a list of {} values does not fit {} channels", count, x.dim(1));
  const Tensor result =
      scaleAndShift(reshape(values, {x.dim(0), count, -1}), alongAxis(in[1], 1, 3), alongAxis(in[2], 1, 3));
  return cast(result.reshaped(x.shape()), x.type());
}

void lowerInstanceNormalization(NodeLowering& n) {
  n.emit({.op = n.node().op, .channelAxis = 1}, n.inputs(3, 3), n.output(),
         [epsilon = n.real("epsilon", kEpsilon)](const Tensors& in) {
           return groupNorm(in, in[0].dim(1), epsilon);
         });
}

void lowerGroupNormalization(NodeLowering& n) {
  n.ignore({"stash_type"});
  n.emit({.op = n.node().op, .channelAxis = 1}, n.inputs(3, 3), n.output(),
         [groups = n.attribute<std::int64_t>("num_groups"), epsilon = n.real("epsilon", kEpsilon)](
             const Tensors& in) { return groupNorm(in, groups, epsilon); });
}

/// ONNX Runtime's form, which may have its channels last and end in a SiLU.
void emitFusedGroupNorm(NodeLowering& n, SlotId x) {
  const bool last = n.flag("channels_last", true);
  n.emit({.op = "GroupNormalization", .channelAxis = last ? -1 : 1}, {x, n.input(1), n.input(2)}, n.output(),
         [last, groups = n.attribute<std::int64_t>("groups"), epsilon = n.real("epsilon", kEpsilon),
          silu = n.flag("activation")](const Tensors& in) {
           requireRank(in[0], 4);
           Tensor y = groupNorm({widened(last ? transpose(in[0], {0, 3, 1, 2}) : in[0]), in[1], in[2]},
                                groups, epsilon);
           if (silu) y = binary(BinaryOp::Mul, y, unary(UnaryOp::Sigmoid, y));
           return cast(last ? transpose(y, {0, 2, 3, 1}) : y, in[0].type());
         });
}

/// The skip may have one value for each batch entry and channel. The second output is the sum.
void lowerSkipGroupNorm(NodeLowering& n) {
  const auto sum = [last = n.flag("channels_last", true)](const Tensors& in) {
    const Tensor skip = in[1].rank() == 2 ? unsqueeze(in[1], last ? Ints{1, 2} : Ints{2, 3}) : in[1];
    const Tensor bias = in[2] ? alongAxis(in[2], last ? 3 : 1, 4) : Tensor{};
    return cast(scaleAndShift(scaleAndShift(widened(in[0]), {}, skip), {}, bias), in[0].type());
  };
  emitFusedGroupNorm(n, n.emit({.op = "Add"}, {n.input(), n.input(3), n.optionalInput(4)}, n.output(1), sum));
}

void lowerLpNormalization(NodeLowering& n) {
  const std::int64_t p = n.integer("p", 2);
  if (p != 1 && p != 2) refuse("'{}' is not supported for attribute '{}'", p, "p");
  compute(n, {n.input()}, [p, axis = n.integer("axis", -1)](const Tensors& in) {
    const Tensor x = widened(in[0]);
    const Tensor sums =
        reduce(ReduceOp::Sum, unary(p == 1 ? UnaryOp::Abs : UnaryOp::Square, x), {axis}, true);
    const Tensor norms = p == 1 ? sums : unary(UnaryOp::Sqrt, sums);
    return binary(BinaryOp::Div, in[0], mapElements(norms, [](auto norm) { return norm == 0 ? 1 : norm; }));
  });
}

void lowerMeanVarianceNormalization(NodeLowering& n) {
  compute(n, {n.input()}, [axes = n.integers("axes", {0, 2, 3})](const Tensors& in) {
    const Tensor centered = binary(BinaryOp::Sub, in[0], reduce(ReduceOp::Mean, widened(in[0]), axes, true));
    const Tensor variance = reduce(ReduceOp::Mean, unary(UnaryOp::Square, widened(centered)), axes, true);
    return binary(BinaryOp::Div, centered, mapElements(variance, [](auto v) { return std::sqrt(v) + 1e-9; }));
  });
}

void lowerLrn(NodeLowering& n) {
  const auto size = n.attribute<std::int64_t>("size");
  require(size > 0, "attribute '{}' must be positive", "size");
  const double factor = n.real("alpha", 1e-4) / static_cast<double>(size);
  compute(n, {n.input()}, [=, beta = n.real("beta", 0.75), bias = n.real("bias", 1)](const Tensors& in) {
    const Tensor& x = in[0];
    const Window window{.size = {size}, .before = {(size - 1) / 2}, .after = {size / 2}};
    const Tensor squares = reshape(unary(UnaryOp::Square, x), {x.dim(0), x.dim(1), -1});
    const Tensor sums = pool(PoolOp::Sum, squares, window, Layout::ChannelsLast).reshaped(x.shape());
    return binary(BinaryOp::Div, x,
                  mapElements(sums, [=](auto sum) { return std::pow(bias + factor * sum, beta); }));
  });
}

}  // namespace

SlotId emitFlatSoftmax(NodeLowering& n, SlotId x, std::int64_t axis, SlotId out) {
  return n.emit({.op = "Softmax"}, {x}, out, [axis](const Tensors& in) {
    return overRows(in[0], axis, [](const Tensor& rows) { return softmax(rows, 1); });
  });
}

SlotId emitLayerNorm(NodeLowering& n, const Slots& operands, double epsilon, bool centered, SlotId out) {
  return n.emit({.op = centered ? "LayerNormalization" : "RMSNormalization", .channelAxis = -1}, operands,
                out, [=](const Tensors& in) {
                  const Tensor values = standardize(in[0], -1, epsilon, centered).values;
                  return cast(scaleAndShift(values, in[1], in[2]), in[0].type());
                });
}

Operators normalizationOperators() {
  using N = NodeLowering;
  return {
      {"Softmax", 1, [](N& n) { emitFlatSoftmax(n, n.input(), n.integer("axis", 1), n.output()); }},
      {"Softmax", 13, [](N& n) { emitSoftmax(n, n.input(), n.integer("axis", -1), n.output()); }},
      {"LogSoftmax", 1, lowerOverRows<logSoftmax>},
      {"LogSoftmax", 13, lowerAlongAxis<logSoftmax>},
      {"Hardmax", 1, lowerOverRows<hardmax>},
      {"Hardmax", 13, lowerAlongAxis<hardmax>},
      {"BatchNormalization", 7, lowerBatchNormalization},
      {"InstanceNormalization", 6, lowerInstanceNormalization},
      {"GroupNormalization", 18, lowerGroupNormalization},
      // ONNX Runtime put these two in the standard domain before the standard had them.
      {"LayerNormalization", 1, lowerLayerNormalization<true>},
      {"SimplifiedLayerNormalization", 1, lowerLayerNormalization<false>},
      {"RMSNormalization", 23, lowerLayerNormalization<false>},
      {"LpNormalization", 1, lowerLpNormalization},
      {"MeanVarianceNormalization", 9, lowerMeanVarianceNormalization},
      {"LRN", 1, lowerLrn},
      {"GroupNorm", 1, [](N& n) { emitFusedGroupNorm(n, n.input()); }, kMicrosoft},
      {"SkipGroupNorm", 1, lowerSkipGroupNorm, kMicrosoft},
      {"SkipLayerNormalization", 1, lowerSkipLayerNormalization<true>, kMicrosoft},
      {"SkipSimplifiedLayerNormalization", 1, lowerSkipLayerNormalization<false>, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
