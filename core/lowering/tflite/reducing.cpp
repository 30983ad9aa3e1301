#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/fixed_point/fixed_point_reduce.h"
#include "core/kernels/moving/indexing.h"
#include "core/lowering/tflite/operators.h"

namespace ql::tflite {
namespace {

Window poolWindow(NodeLowering& n) {
  Window window = windowOf(n);
  window.size = {n.integer("filter_height", 0), n.integer("filter_width", 0)};
  return window;
}

RealSteps pooling(PoolOp op) {
  return [op](NodeLowering& n, const Slots& in, const Slots& out) {
    emitPool(n, op, poolWindow(n), Layout::ChannelsLast, in[0], out[0]);
  };
}

void exactAveragePool(NodeLowering& n) {
  emitExact(
      n, {n.input()},
      [window = poolWindow(n), output = outputCoding(n)](const Tensors& in) {
        return fixed::averagePool(in[0], window, output);
      },
      tr("integer average"));
}

void l2Pool(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emit({.op = "LpPool", .channelAxis = -1}, in, out[0], [window = poolWindow(n)](const Tensors& t) {
    return unary(UnaryOp::Sqrt,
                 pool(PoolOp::Average, unary(UnaryOp::Square, t[0]), window, Layout::ChannelsLast));
  });
}

/// A file may name an axis more than once.
Ints distinctAxes(const Tensor& list, int rank) {
  Ints axes = list.toInts();
  for (std::int64_t& axis : axes) axis = resolveAxis(axis, rank);
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

Computation reduction(ReduceOp op) {
  const auto real = [op](NodeLowering& n, const Slots& in, const Slots& out) {
    emitReduce(n, op, in[0], in[1], n.flag("keep_dims"), out[0]);
  };
  if (op == ReduceOp::Min || op == ReduceOp::Max) return {.inputs = 2, .real = real, .picksCodes = true};
  const auto exact = [op](NodeLowering& n) {
    const auto kernel = [op, keep = n.flag("keep_dims"), input = codingOf(n, n.input()),
                         output = outputCoding(n)](const Tensors& in) {
      return fixed::reduce(op, in[0], distinctAxes(in[1], in[0].rank()), keep, input, output);
    };
    emitExact(n, {n.input(0), n.input(1)}, kernel, tr("fixed-point arithmetic"));
  };
  return {.inputs = 2, .real = real, .exact = exact};
}

Computation position(ReduceOp op) {
  const auto real = [op](NodeLowering& n, const Slots& in, const Slots& out) {
    n.ignore({"output_type"});
    n.emit({.op = op == ReduceOp::Max ? "ArgMax" : "ArgMin"}, in, out[0],
           [op, type = outputType(n)](const Tensors& t) {
             return cast(argExtreme(op, t[0], wholeNumber(t[1]), false), type);
           });
  };
  return {.inputs = 2, .real = real, .picksCodes = true};
}

void runningSum(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emit({.op = "CumSum"}, in, out[0],
         [exclusive = n.flag("exclusive"), reverse = n.flag("reverse")](const Tensors& t) {
           return cumulate(BinaryOp::Add, t[0], wholeNumber(t[1]), exclusive, reverse);
         });
}

float betaOf(NodeLowering& n) { return static_cast<float>(n.real("beta", 0)); }

void softmaxSteps(NodeLowering& n, const Slots& in, const Slots& out) {
  const SlotId x = betaOf(n) == 1
                       ? in[0]
                       : emitBinary(n, BinaryOp::Mul, in[0], n.constant(Tensor::scalar(betaOf(n))), kNone);
  emitSoftmax(n, x, -1, out[0]);
}

void exactSoftmax(NodeLowering& n) {
  const fixed::Coding input = codingOf(n, n.input());
  const fixed::Coding output =
      !input.isWide() && outputType(n) == DType::Int16 ? codingOf(n, n.output()) : outputCoding(n);
  if (input.isWide()) requireOutputCoding(n, 1.0F / 32768, 0);
  if (output.type == DType::Int8) requireOutputCoding(n, 1.0F / 256, output.lowest);
  emitExact(
      n, {n.input()},
      [=, beta = betaOf(n)](const Tensors& in) { return fixed::softmax(in[0], beta, input, output.type); },
      tr("fixed-point softmax"));
}

void logSoftmax(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emit({.op = "LogSoftmax"}, in, out[0], [](const Tensors& t) { return softmax(t[0], -1, true); });
}

void exactLogSoftmax(NodeLowering& n) {
  requireOutputCoding(n, 1.0F / 16, outputCoding(n).highest);
  emitExact(
      n, {n.input()},
      [input = codingOf(n, n.input())](const Tensors& in) { return fixed::logSoftmax(in[0], input); },
      tr("fixed-point softmax"));
}

void l2Normalization(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emit({.op = "LpNormalization"}, in, out[0], [](const Tensors& t) {
    const Tensor norms =
        unary(UnaryOp::Sqrt, reduce(ReduceOp::Sum, unary(UnaryOp::Square, t[0]), {-1}, true));
    return binary(BinaryOp::Div, t[0], clamp(norms, Tensor::scalar(1e-6F), {}));
  });
}

void exactL2Normalization(NodeLowering& n) {
  requireOutputCoding(n, 1.0F / 128, outputCoding(n).lowest + 128);
  emitExact(
      n, {n.input()},
      [input = codingOf(n, n.input())](const Tensors& in) { return fixed::normalizeL2(in[0], input); },
      tr("fixed-point arithmetic"));
}

void localResponseNormalization(NodeLowering& n, const Slots& in, const Slots& out) {
  const std::int64_t radius = n.integer("radius", 0);
  const Window window{.size = {2 * radius + 1}, .before = {radius}, .after = {radius}};
  n.emit({.op = "LRN", .channelAxis = -1}, in, out[0],
         [window, bias = n.real("bias", 0), alpha = n.real("alpha", 0),
          beta = n.real("beta", 0)](const Tensors& t) {
           const Shape rows{productOf(t[0].shape(), 0, resolveAxis(-1, t[0].rank())), t[0].dim(-1), 1};
           const Tensor sums =
               pool(PoolOp::Sum, unary(UnaryOp::Square, t[0]).reshaped(rows), window, Layout::ChannelsLast);
           const Tensor factors =
               mapElements(sums, [&](double sum) { return std::pow(bias + alpha * sum, -beta); });
           return binary(BinaryOp::Mul, t[0], factors.reshaped(t[0].shape()));
         });
}

}  // namespace

OperatorTable reducingOperators() {
  return {
      {"AVERAGE_POOL_2D", Computation{.real = pooling(PoolOp::Average), .exact = exactAveragePool}},
      {"MAX_POOL_2D", Computation{.real = pooling(PoolOp::Max), .picksCodes = true}},
      {"L2_POOL_2D", Computation{.real = l2Pool}},
      {"MEAN", reduction(ReduceOp::Mean)},
      {"SUM", reduction(ReduceOp::Sum)},
      {"REDUCE_PROD", reduction(ReduceOp::Product)},
      {"REDUCE_MAX", reduction(ReduceOp::Max)},
      {"REDUCE_MIN", reduction(ReduceOp::Min)},
      {"REDUCE_ANY", reduction(ReduceOp::Max)},
      {"REDUCE_ALL", reduction(ReduceOp::Min)},
      {"CUMSUM", Computation{.inputs = 2, .real = runningSum}},
      {"ARG_MAX", position(ReduceOp::Max)},
      {"ARG_MIN", position(ReduceOp::Min)},
      {"SOFTMAX", Computation{.real = softmaxSteps, .exact = exactSoftmax}},
      {"LOG_SOFTMAX", Computation{.real = logSoftmax, .exact = exactLogSoftmax}},
      {"L2_NORMALIZATION", Computation{.real = l2Normalization, .exact = exactL2Normalization}},
      {"LOCAL_RESPONSE_NORMALIZATION", Computation{.real = localResponseNormalization}},
  };
}

}  // namespace ql::tflite
