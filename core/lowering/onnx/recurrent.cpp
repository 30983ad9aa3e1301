#include "core/kernels/products/recurrent.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/rounding/quantize.h"
#include "core/lowering/onnx/quantized_product.h"

namespace ql::onnx_ops {
namespace {

/// Each activation that has an alpha or a beta takes the next one from the node's lists.
class ActivationReader {
 public:
  explicit ActivationReader(NodeLowering& n)
      : alphas_(listOf(n, "activation_alpha")), betas_(listOf(n, "activation_beta")) {}

  Activation read(const std::string& spelled) {
    std::string name = spelled;
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (name == "sigmoid") return [](const Tensor& x) { return unary(UnaryOp::Sigmoid, x); };
    if (name == "tanh") return [](const Tensor& x) { return unary(UnaryOp::Tanh, x); };
    if (name == "softplus") return [](const Tensor& x) { return unary(UnaryOp::Softplus, x); };
    if (name == "elu") return [a = next(alphas_, 1)](const Tensor& x) { return elu(x, a); };
    if (name == "relu") return each([](double x) { return std::max(x, 0.0); });
    if (name == "softsign") return each([](double x) { return x / (1 + std::abs(x)); });
    if (name == "leakyrelu") return each([a = next(alphas_, 0.01)](double x) { return x < 0 ? a * x : x; });
    if (name == "thresholdedrelu") return each([a = next(alphas_, 1)](double x) { return x > a ? x : 0; });
    if (name == "affine")
      return each([a = next(alphas_, 1), b = next(betas_, 0)](double x) { return a * x + b; });
    if (name == "scaledtanh")
      return each([a = next(alphas_, 1), b = next(betas_, 1)](double x) { return a * std::tanh(b * x); });
    if (name != "hardsigmoid") refuse("'{}' is not supported for attribute '{}'", spelled, "activations");
    return each([a = next(alphas_, 0.2), b = next(betas_, 0.5)](double x) {
      return std::clamp(a * x + b, 0.0, 1.0);
    });
  }

 private:
  using Reals = std::vector<double>;

  static Reals listOf(NodeLowering& n, const char* name) {
    return n.has(name) ? n.attribute<Reals>(name) : Reals{};
  }

  static double next(Reals& list, double fallback) {
    if (list.empty()) return fallback;
    const double value = list.front();
    list.erase(list.begin());
    return value;
  }

  static Activation each(std::function<double(double)> f) {
    return [f = std::move(f)](const Tensor& x) { return mapElements(x, f); };
  }

  Reals alphas_;
  Reals betas_;
};

std::vector<RecurrentOptions> directionsOf(NodeLowering& n, RecurrentCell cell) {
  using Names = std::vector<std::string>;
  enum class Direction : std::uint8_t { Forward, Reverse, Both };
  const auto direction = choice<Direction>(n, "direction", {"forward", "reverse", "bidirectional"});
  const Names usual =
      std::array{Names{"Tanh"}, Names{"Sigmoid", "Tanh"}, Names{"Sigmoid", "Tanh", "Tanh"}}.at(
          static_cast<int>(cell));
  n.ignore({"hidden_size"});
  std::vector<RecurrentOptions> all(
      direction == Direction::Both ? 2 : 1,
      {.cell = cell,
       .clip = n.real("clip", 0),
       .linearBeforeReset = cell == RecurrentCell::Gru && n.flag("linear_before_reset"),
       .coupledGates = cell == RecurrentCell::Lstm && n.flag("input_forget")});
  all.back().reverse = direction != Direction::Forward;
  const Names given = n.has("activations") ? n.attribute<Names>("activations") : Names{};
  require(given.empty() || given.size() >= all.size() * usual.size(), "attribute '{}' is too short",
          "activations");
  ActivationReader reader(n);
  for (std::size_t i = 0; i < all.size() * usual.size(); ++i)
    all[i / usual.size()].activations.push_back(
        reader.read(given.empty() ? usual[i % usual.size()] : given[i]));
  return all;
}

/// `in` are LSTM's inputs, with the weights of all directions as the rows of one matrix.
Tensors runDirections(Tensors in, const std::vector<RecurrentOptions>& directions, bool batchFirst) {
  const DType type = in[0].type();
  const std::int64_t count = std::ssize(directions);
  for (Tensor& operand : in) operand = widened(operand);
  for (const int index : {0, 5, 6}) {
    if (batchFirst && in[index]) in[index] = transpose(in[index], {1, 0, 2});
  }
  std::array<Tensors, 3> results;
  for (std::int64_t direction = 0; direction < count; ++direction) {
    const auto part = [&](int index) {
      return in[index] ? reshape(reshape(in[index], {count, -1}).row(direction), {-1, in[index].dim(-1)})
                       : Tensor{};
    };
    const RecurrentResult result =
        recur({in[0], part(1), part(2), part(3), in[4], part(5), part(6), part(7)}, directions[direction]);
    results[0].push_back(unsqueeze(result.sequence, {1}));
    results[1].push_back(unsqueeze(result.hidden, {0}));
    results[2].push_back(unsqueeze(result.cell, {0}));
  }
  const auto state = [&](int index) {
    return cast(transpose(concat(results.at(index), 0), batchFirst ? Ints{1, 0, 2} : Ints{0, 1, 2}), type);
  };
  const Tensor sequence = concat(results[0], 1);
  return {cast(batchFirst ? transpose(sequence, {2, 0, 1, 3}) : sequence, type), state(1), state(2)};
}

/// [directions, outputs, inputs] as a matrix with one row for each output.
SlotId emitWeightRows(NodeLowering& n, SlotId weights) {
  return emitMove(n, "Reshape", {weights}, kNone,
                  [](const Tensors& in) { return reshape(in[0], {-1, in[0].dim(-1)}); });
}

void emitRecurrence(NodeLowering& n, const std::string& op, const Slots& operands,
                    const std::vector<RecurrentOptions>& directions) {
  n.emitMany({.op = op, .weights = WeightUse{.layout = WeightLayout::OI}, .channelAxis = -1}, operands,
             allOutputs(n, directions[0].cell == RecurrentCell::Lstm ? 3 : 2),
             [directions, batchFirst = n.flag("layout")](const Tensors& in) {
               return runDirections(in, directions, batchFirst);
             });
}

template <RecurrentCell Kind>
void lowerRecurrent(NodeLowering& n) {
  Slots operands = n.inputs(3, Kind == RecurrentCell::Lstm ? 8 : 6);
  operands.resize(8, kNone);
  for (const int index : {1, 2}) operands[index] = emitWeightRows(n, operands[index]);
  emitRecurrence(n, n.node().op, operands, directionsOf(n, Kind));
}

/// The codes are [directions, inputs, outputs], with parameters for each direction or each output.
SlotId emitDequantizedRows(NodeLowering& n, const Coded& stored) {
  const auto forEachRow = [&](SlotId parameter) {
    return emitMove(n, "Reshape", {parameter, stored.codes}, kNone, [](const Tensors& in) {
      if (in[0].size() == 1) return in[0];
      const std::int64_t directions = in[1].dim(0);
      return reshape(broadcastTo(reshape(in[0], {directions, -1}), {directions, in[1].dim(2)}), {-1});
    });
  };
  const SlotId codes = emitTranspose(n, stored.codes, n.constant(Tensor::list(Ints{0, 2, 1})), kNone);
  return dequantized(n, {emitWeightRows(n, codes), forEachRow(stored.scale), forEachRow(stored.zeroPoint)});
}

void lowerDynamicQuantizeLstm(NodeLowering& n) {
  Slots operands = n.inputs(3, 8);
  operands[0] = dequantized(n, emitDynamicQuantize(n, operands[0]));
  operands[1] = emitDequantizedRows(n, {operands[1], n.input(8), n.input(9)});
  operands[2] = emitDequantizedRows(n, {operands[2], n.input(10), n.input(11)});
  std::vector<RecurrentOptions> directions = directionsOf(n, RecurrentCell::Lstm);
  for (RecurrentOptions& options : directions)
    options.roundState = [](const Tensor& x) { return fakeQuantize(x, dynamicQuantizationOf(x)); };
  emitRecurrence(n, "LSTM", operands, directions);
}

}  // namespace

Operators recurrentOperators() {
  return {
      {"RNN", 7, lowerRecurrent<RecurrentCell::Simple>},
      {"GRU", 7, lowerRecurrent<RecurrentCell::Gru>},
      {"LSTM", 7, lowerRecurrent<RecurrentCell::Lstm>},
      {"DynamicQuantizeLSTM", 1, lowerDynamicQuantizeLstm, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
