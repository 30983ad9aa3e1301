#include "core/match/weights.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/hadamard.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

constexpr std::int64_t kSketchedRows = 16;
constexpr std::int64_t kSketchedColumns = 128;

/// The real values of a group's weights in their own layout, or absent.
Tensor realWeightsOf(const Anatomy& model, const Group& group) {
  const Step* head = model.headOf(group);
  const SlotId slot = head == nullptr ? kNone : model.flow().weightsOf(*head);
  Tensor stored = constantOrAbsent(model.plan(), slot);
  const WeightLayout layout = stored ? head->meaning.weights->layout : WeightLayout::OI;
  const int leastRank = layout == WeightLayout::IO || layout == WeightLayout::OI ? 2 : 3;
  if (stored.size() == 0 || stored.rank() < leastRank) return {};
  if (stored.packedRows() != nullptr) return stored;
  // A table may be looked up first, and dequantized afterwards.
  if (const auto codes = model.flow().codesIn(slot)) return dequantize(stored, *codes);
  return isFloat(stored.type()) ? toFloat(stored) : Tensor();
}

Tensor underRotationOf(const Step& head, const Tensor& weights) {
  const std::int64_t size = head.meaning.weights->rotation;
  return size > 0 && weights.size() % size == 0 ? rotateByHadamard(weights, size) : weights;
}

bool isWorthViewing(const Step& head, const Tensor& weights) {
  constexpr std::int64_t kHugeBytes = 32 << 20;
  const WeightUse& use = *head.meaning.weights;
  return weights.packedRows() == nullptr && weights.rank() == 2 && weights.byteSize() >= kHugeBytes &&
         use.rotation == 0 && (head.meaning.op == "MatMul" || head.meaning.op == "Gather");
}

/// One value for each channel, if the constant is one value or just that many.
std::optional<std::vector<double>> perChannel(const Plan& plan, SlotId slot, std::int64_t channels) {
  const Tensor constant = constantOrAbsent(plan, slot);
  if (constant.size() == 1) return std::vector<double>(channels, constant.item());
  if (constant.size() != channels || std::ranges::count(constant.shape(), channels) != 1) return std::nullopt;
  return constant.toDoubles();
}

/// False when the step is no scaling or shift of whole channels.
bool absorb(LinearPart& linear, const Plan& plan, const Step& step) {
  const auto channels = std::ssize(linear.factor);
  const std::string& op = step.meaning.op;
  std::vector<double> factor(channels, 1);
  std::vector<double> shift(channels, 0);
  if (op == "BatchNormalization") {
    if (step.inputs.size() != 5) return false;  // A refused node keeps its name, with any inputs.
    std::array<std::vector<double>, 5> in;
    for (int index = 1; index < 5; ++index) {
      const auto values = perChannel(plan, step.inputs[index], channels);
      if (!values) return false;
      in[index] = *values;
    }
    for (std::int64_t c = 0; c < channels; ++c) {
      factor[c] = in[1][c] / std::sqrt(in[4][c] + step.meaning.epsilon);
      shift[c] = in[2][c] - in[3][c] * factor[c];
    }
  } else {
    if (step.meaning.role == Role::Clamp || step.inputs.size() != 2) return false;
    const bool constantFirst = plan.isConstant(step.inputs[0]);
    const auto values = perChannel(plan, step.inputs[constantFirst ? 0 : 1], channels);
    if (!values || (constantFirst && (op == "Sub" || op == "Div"))) return false;
    for (std::int64_t c = 0; c < channels; ++c) {
      const double value = (*values)[c];
      if (op == "Add" || op == "Sub") shift[c] = op == "Add" ? value : -value;
      if (op == "Mul" || op == "Div") factor[c] = op == "Mul" ? value : 1 / value;
    }
  }
  if (op != "Add" && op != "Sub") ++linear.scalings;
  for (std::int64_t c = 0; c < channels; ++c) {
    linear.factor[c] *= factor[c];
    linear.bias[c] = linear.bias[c] * factor[c] + shift[c];
  }
  return true;
}

}  // namespace

Tensor outputMajorOf(const Step& head, const Tensor& weights) {
  const WeightLayout layout = head.meaning.weights->layout;
  if (!isWorthViewing(head, weights)) return toOutputMajor(weights, layout);
  return layout == WeightLayout::IO ? viewOfColumns(weights) : viewOfRows(weights);
}

LinearPart linearPartOf(const Anatomy& model, const Group& group, std::int64_t channels) {
  const Step& head = *model.headOf(group);
  LinearPart linear{.factor = std::vector<double>(channels, 1),
                    .bias = std::vector<double>(channels, 0),
                    .lastStep = group.stages[0].step,
                    .lastUnmoved = group.stages[0].step,
                    .unmovedFactor = std::vector<double>(channels, 1)};
  // A table's rows are entries, not channels of the result.
  linear.biasKnown = head.meaning.op != "Gather";
  if (!linear.biasKnown) return linear;
  if (const SlotId slot = model.flow().biasOf(head); slot != kNone) {
    const auto bias = perChannel(model.plan(), slot, channels);
    linear.biasKnown = bias.has_value();
    if (bias) linear.bias = *bias;
  }
  bool moved = false;
  for (std::size_t index = 1; index < group.stages.size(); ++index) {
    const StepId step = group.stages[index].step;
    if (model.plan().step(step).meaning.op == "BatchToSpace") continue;
    if (!absorb(linear, model.plan(), model.plan().step(step))) break;
    linear.lastStep = step;
    moved = moved || std::ranges::any_of(group.stages[index - 1].views,
                                         [](const View& view) { return !view.moves.empty(); });
    if (!moved) std::tie(linear.lastUnmoved, linear.unmovedFactor) = std::tie(step, linear.factor);
  }
  return linear;
}

WeightSketch sketchWeights(const Anatomy& model, const Group& group) {
  Tensor weights = realWeightsOf(model, group);
  if (!weights) return {};
  weights = underRotationOf(*model.headOf(group), weights);  // A rotation is its own inverse.
  // Transposing a large matrix would cost more than all the rest of matching.
  const WeightLayout layout = model.headOf(group)->meaning.weights->layout;
  const bool byColumns = layout == WeightLayout::IO;
  if (!byColumns) weights = toOutputMajor(weights, layout);
  WeightSketch sketch{.rows = weights.dim(byColumns ? -1 : 0)};
  sketch.columns = weights.size() / sketch.rows;
  const std::int64_t rows = std::min(sketch.rows, kSketchedRows);
  const std::int64_t columns = std::min(sketch.columns, kSketchedColumns);
  for (std::int64_t r = 0; r < rows; ++r) {
    std::vector<float>& sample = sketch.samples.emplace_back();
    const std::int64_t row = r * sketch.rows / rows;
    const bool packed = weights.packedRows() != nullptr;
    const Tensor held = packed ? rowsOf(weights, row, 1) : weights;
    const auto values = held.values<float>();
    for (std::int64_t c = 0; c < columns; ++c) {
      const std::int64_t column = c * sketch.columns / columns;
      sample.push_back(
          values[byColumns ? column * sketch.rows + row : (packed ? 0 : row * sketch.columns) + column]);
    }
  }
  return sketch;
}

double likeness(const WeightSketch& first, const WeightSketch& second) {
  // Rows of one or two values all look alike once their scale is free.
  if (first.rows != second.rows || first.columns != second.columns || first.columns < 3) return 0;
  double sum = 0;
  int counted = 0;
  for (std::size_t row = 0; row < first.samples.size(); ++row) {
    const double found = std::abs(correlation(first.samples[row], second.samples[row]));
    sum += found;
    counted += found > 0 ? 1 : 0;
  }
  return counted == 0 ? 0 : sum / counted;
}

std::vector<double> foldingFactors(const Sided<LinearPart>& linear) {
  std::vector<double> factors = linear.reference.factor;
  for (std::size_t channel = 0; channel < factors.size(); ++channel) {
    if (linear.quantized.factor[channel] != 0) factors[channel] /= linear.quantized.factor[channel];
  }
  return factors;
}

Tensor scaleChannels(const Tensor& weights, const std::vector<double>& factors) {
  if (weights.packedRows() != nullptr) {
    return withRowsChanged(weights, [factors](std::int64_t row, std::span<float> values) {
      for (float& value : values) value *= static_cast<float>(factors[row]);
    });
  }
  return binary(BinaryOp::Mul, weights, alongAxis(toFloat(Tensor::list(factors)), 0, weights.rank()));
}

std::optional<WeightPair> pairWeights(const Sided<const Anatomy*>& models, Sided<int> groups) {
  WeightPair pair;
  Sided<bool> viewed;
  for (const Side side : kSides) {
    const Anatomy& model = *models[side];
    const Group& group = model.groups()[groups[side]];
    const Tensor weights = realWeightsOf(model, group);
    if (!weights) return std::nullopt;
    const Step& head = *model.headOf(group);
    pair.slots[side] = model.flow().weightsOf(head);
    pair.layout = head.meaning.weights->layout;
    pair.shape = weights.shape();
    pair.values[side] = outputMajorOf(head, weights);
    viewed[side] = isWorthViewing(head, weights);
    pair.linear[side] = linearPartOf(model, group, pair.values[side].dim(0));
  }
  pair.viewed = viewed.reference && viewed.quantized;
  if (viewed.reference != viewed.quantized ||
      (pair.values.reference.packedRows() == nullptr) != (pair.values.quantized.packedRows() == nullptr)) {
    for (const Side side : kSides) pair.values[side] = toFloat(pair.values[side]);
  }
  Tensor& reference = pair.values.reference;
  const Tensor& quantized = pair.values.quantized;
  if (reference.size() != quantized.size() || reference.dim(0) != quantized.dim(0)) return std::nullopt;
  reference = reference.reshaped(quantized.shape());
  for (const Side side : kSides)
    reference = underRotationOf(*models[side]->headOf(models[side]->groups()[groups[side]]), reference);

  pair.folded = pair.linear.reference.scalings != pair.linear.quantized.scalings;
  if (pair.folded) reference = scaleChannels(reference, foldingFactors(pair.linear));
  const Anatomy& model = *models.quantized;
  pair.rounding = model.flow().roundingBehind(pair.slots.quantized);
  // The codes of a table are first read after the look-up.
  for (const View& view : model.groups()[groups.quantized].stages[0].views) {
    if (pair.rounding == kNone && model.flow().codesIn(pair.slots.quantized))
      pair.rounding = model.flow().roundingBehind(view.slot);
  }
  return pair;
}

}  // namespace ql
