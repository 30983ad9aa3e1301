#include "core/match/channel_factors.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/progress.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

/// Each channel of the quantized model's tensor over the reference's. Empty where all are 1.
using Factors = std::vector<double>;

/// Rounding moves a gain by less, and no tool bothers to.
constexpr double kLeastLogFactor = 0.05;
/// Factors must take away at least this much of the squared distance between two layers' weights.
constexpr double kLeastImprovement = 3;
/// And must leave no more than this share of their energy: other weights fit no factors.
constexpr double kMostResidual = 0.1;
/// Dropping a factor that does not cancel changes what the layers after it are held against.
constexpr int kMostRounds = 4;

bool isTelling(const Factors& factors) {
  const auto off = std::ranges::count_if(
      factors, [](double factor) { return std::abs(std::log(factor)) > kLeastLogFactor; });
  return off > 0 &&
         std::ranges::all_of(factors, [](double factor) { return factor > 0 && std::isfinite(factor); });
}

/// Empty if they are for different numbers of channels.
Factors multiplied(Factors first, const Factors& second) {
  if (first.empty() || second.empty()) return first.empty() ? second : first;
  if (first.size() != second.size()) return {};
  std::ranges::transform(first, second, first.begin(), std::multiplies());
  return first;
}

/// Output-major weights that read channels which carry `input`. Absent if those are not their inputs.
Tensor compensated(const Tensor& weights, const Factors& input) {
  if (input.empty()) return weights;
  const std::int64_t outputs = weights.dim(0);
  const std::int64_t reads = weights.dim(1);
  const auto channels = std::ssize(input);
  const std::int64_t groups = channels / reads;
  if (channels % reads != 0 || outputs % groups != 0) return {};
  if (weights.packedRows() != nullptr) {
    if (groups != 1) return {};
    return withRowsChanged(weights, [input](std::int64_t /*row*/, std::span<float> values) {
      for (std::size_t read = 0; read < values.size(); ++read)
        values[read] /= static_cast<float>(input[read]);
    });
  }
  Tensor result = weights.clone();
  const std::int64_t taps = weights.size() / outputs / reads;
  float* next = result.mutableValues<float>().data();
  for (std::int64_t run = 0; run < outputs * reads; ++run) {
    const auto inverse =
        static_cast<float>(1 / input[run / reads / (outputs / groups) * reads + run % reads]);
    for (std::int64_t tap = 0; tap < taps; ++tap) *next++ *= inverse;
  }
  return result;
}

/// The factor for each row that takes one matrix nearest to another.
struct RowFit {
  RowFit(std::span<const float> reference, std::span<const float> quantized, std::int64_t rows) {
    if (reference.empty()) return;
    const std::size_t length = reference.size() / rows;
    for (std::size_t start = 0; start < reference.size(); start += length) {
      double references = 0;
      double products = 0;
      double squares = 0;
      for (std::size_t index = start; index < start + length; ++index) {
        references += static_cast<double>(reference[index]) * reference[index];
        products += static_cast<double>(reference[index]) * quantized[index];
        squares += static_cast<double>(quantized[index]) * quantized[index];
      }
      const double factor = factors.emplace_back(references > 0 && products > 0 ? products / references : 1);
      energy += squares;
      plain += squares - 2 * products + references;
      fitted += squares - 2 * factor * products + factor * factor * references;
    }
  }

  bool needsFactors() const {
    return plain > kLeastImprovement * fitted && fitted < kMostResidual * energy && isTelling(factors);
  }

  Factors factors;
  double energy = 0;
  double plain = 0;   ///< The squared distance without the factors.
  double fitted = 0;  ///< And with them.
};

/// The product of the constants that a layer's stages multiply each channel by.
Factors gainOf(const Anatomy& model, const Group& group, int firstStage, int lastStage,
               std::int64_t channels) {
  Factors gain(channels, 1);
  for (int stage = firstStage; stage <= lastStage; ++stage) {
    if (group.stages[stage].step == kNone) continue;
    const Step& step = model.plan().step(group.stages[stage].step);
    const std::string& op = step.meaning.op;
    if ((op != "Mul" && op != "Div" && op.find("Norm") == std::string::npos) || step.inputs.size() < 2)
      continue;
    const Tensor constant = constantOrAbsent(
        model.plan(), step.inputs[op == "Mul" && model.plan().isConstant(step.inputs[0]) ? 0 : 1]);
    for (std::int64_t channel = 0;
         channel < channels && (constant.size() == channels || constant.size() == 1); ++channel) {
      const double value = constant.at(channel % constant.size());
      gain[channel] *= op == "Div" ? 1 / value : value;
    }
  }
  return gain;
}

class FactorSearch {
 public:
  FactorSearch(const Sided<const Anatomy*>& models, Matching& matching)
      : models_(models), reference_(*models.reference), matching_(matching), layers_(matching.layers) {
    for (const GroupPair& pair : matching.groups) paired_.insert(pair.groups.quantized);
  }

  void run() {
    for (int round = 0; round < kMostRounds; ++round) {
      const std::size_t bannedBefore = banned_.size();
      carried_.assign(layers_.size(), {});
      std::vector<int> lastOfGroup(reference_.groups().size(), kNone);
      for (int index = 0; index < layers_.size(); ++index) {
        throwIfCancelled();
        follow(index, lastOfGroup);
        lastOfGroup[layers_[index].pair.groups.reference] = index;
      }
      for (const Output& output : matching_.outputs) {
        if (output.layer != kNone) ban(carried_[output.layer]);
      }
      if (banned_.size() == bannedBefore) return note();
    }
  }

 private:
  struct Carried {
    Factors factors;
    std::set<int> origins;  ///< The layers that put them in.
    Factors input;          ///< What its weights take out.
  };

  void ban(const Carried& carried) { banned_.insert(carried.origins.begin(), carried.origins.end()); }

  Factors gainRatio(const Layer& layer) const {
    const int axis = reference_.channelAxisOf(layer.taps.reference.slot);
    if (axis == kNone) return {};
    const std::int64_t channels = reference_.sighting(layer.taps.reference.slot)->shape[axis];
    Sided<Factors> gains;
    for (const Side side : kSides) {
      gains[side] = gainOf(*models_[side], models_[side]->groups()[layer.pair.groups[side]],
                           layer.firstStage[side], layer.lastStage[side], channels);
    }
    // A faint gain that was rounded is far off by its ratio, and means nothing by that.
    const std::vector<float> first(gains.reference.begin(), gains.reference.end());
    const std::vector<float> second(gains.quantized.begin(), gains.quantized.end());
    const RowFit fit(first, second, channels);
    return fit.plain > kLeastLogFactor * kLeastLogFactor * fit.energy && isTelling(fit.factors) ? fit.factors
                                                                                                : Factors();
  }

  /// Where a tensor has several readers, the quantized model may have a Mul of its own on the way to one of
  /// them.
  Carried carriedTo(const Layer& reader, int source) const {
    Carried carried = carried_[source];
    const Anatomy& model = *models_.quantized;
    const Layer& from = layers_[source];
    if (from.pair.groups.quantized == reader.pair.groups.quantized) return carried;
    // It is in both lists, and either may be long.
    const std::vector<int>& read = model.groups()[reader.pair.groups.quantized].inputs;
    const std::vector<int>& fed = model.groups()[from.pair.groups.quantized].consumers;
    for (const int input : read.size() <= fed.size() ? read : fed) {
      const Group& between = model.groups()[input];
      if (between.kind != "Affine" || between.inputs != std::vector{from.pair.groups.quantized} ||
          paired_.contains(input) || std::ranges::count(between.consumers, reader.pair.groups.quantized) == 0)
        continue;
      std::int64_t channels = 0;
      for (const SlotId operand : model.headOf(between)->inputs)
        channels = std::max(channels, constantOrAbsent(model.plan(), operand).size());
      if (channels < 2) continue;
      carried.factors = multiplied(
          carried.factors, gainOf(model, between, 0, static_cast<int>(between.stages.size()) - 1, channels));
      return isTelling(carried.factors) ? carried : Carried();
    }
    return carried;
  }

  void follow(int index, const std::vector<int>& lastOfGroup) {
    const Layer& layer = layers_[index];
    const Group& group = reference_.groups()[layer.pair.groups.reference];
    const bool hasHead = lastOfGroup[layer.pair.groups.reference] == kNone;
    std::vector<Carried> inputs;
    for (const int source : hasHead ? group.inputs : std::vector{layer.pair.groups.reference})
      inputs.push_back(lastOfGroup[source] == kNone ? Carried() : carriedTo(layer, lastOfGroup[source]));
    Carried& own = carried_[index];
    const Step* head = reference_.headOf(group);
    if (hasHead && inputs.size() == 1 && head->meaning.channelAxis &&
        reference_.flow().weightsOf(*head) != kNone) {
      Carried read = inputs[0];
      read.factors = multiplied(read.factors, balanceBefore(layer));
      if (followWeights(index, read)) return;
    }
    static const std::set<std::string> kChannelwise{"Affine",  "Clip",        "LeakyRelu", "PRelu",
                                                    "MaxPool", "AveragePool", "Resize",    "Mul"};
    static const std::set<std::string> kLinearInLast{"SwiGLU", "GeGLU", "CausalAttention"};
    for (const Carried& input : inputs) {
      // A decoder's gate and its attention are linear in their last operand.
      const bool isLinear = &input == &inputs.back() && kLinearInLast.contains(group.kind);
      if (hasHead && !kChannelwise.contains(group.kind) && !isLinear) {
        ban(input);
        continue;
      }
      own.factors = multiplied(own.factors, input.factors);
      own.origins.insert(input.origins.begin(), input.origins.end());
    }
    if (const Factors gain = banned_.contains(index) ? Factors() : gainRatio(layer); !gain.empty()) {
      own.factors = multiplied(own.factors, gain);
      own.origins.insert(index);
    }
    if (!isTelling(own.factors)) own = {};
  }

  Factors balanceBefore(const Layer& layer) const {
    const Anatomy& model = *models_.quantized;
    const Step* head = model.headOf(model.groups()[layer.pair.groups.quantized]);
    for (SlotId slot = head == nullptr ? kNone : model.flow().dataInputs(*head).front();
         model.flow().producer(slot) != kNone;) {
      const Step& step = model.plan().step(model.flow().producer(slot));
      if (step.meaning.op == kBalanceOp) return model.plan().constant(step.inputs[1]).toDoubles();
      slot = isTransparent(step.meaning.role) ? step.inputs[0] : kNone;
    }
    return {};
  }

  /// False if the layer's weights have no partner.
  bool followWeights(int index, const Carried& input) {
    const Layer& layer = layers_[index];
    if (input.factors.empty() && (banned_.contains(index) || !mayHaveFactors(layer))) return true;
    const auto weights = pairWeights(models_, layer.pair.groups);
    if (!weights) return false;
    const Tensor quantized = toFloat(weights->values.quantized);
    const auto fitOf = [&](const Tensor& reference) {
      return RowFit(toFloat(reference).values<float>(), quantized.values<float>(), reference.dim(0));
    };
    const Tensor expected = compensated(weights->values.reference, input.factors);
    if (!expected) return false;
    const RowFit fit = fitOf(expected);
    Carried& own = carried_[index];
    own.input = input.factors;
    // Where a row reads one channel, its input's factor and its own cannot be told apart: later layers
    // decide.
    const bool depthwise = expected.dim(1) == 1;
    if (!input.factors.empty() && !depthwise &&
        fitOf(weights->values.reference).fitted < fit.fitted * kLeastImprovement / 2)
      ban(input);
    if (!fit.needsFactors()) return true;
    if (banned_.contains(index)) {
      if (depthwise) ban(input);
      return true;
    }
    own.factors = fit.factors;
    own.origins = {index};
    return true;
  }

  /// By a corner of the weights, so that a pair without factors pays next to nothing.
  bool mayHaveFactors(const Layer& layer) const {
    Sided<WeightSketch> sketches;
    Sided<LinearPart> linear;
    for (const Side side : kSides) {
      const Group& group = models_[side]->groups()[layer.pair.groups[side]];
      sketches[side] = sketchWeights(*models_[side], group);
      if (sketches[side].rows == 0) return false;
      linear[side] = linearPartOf(*models_[side], group, sketches[side].rows);
    }
    if (sketches.reference.rows != sketches.quantized.rows ||
        sketches.reference.columns != sketches.quantized.columns)
      return false;
    const Factors folding = foldingFactors(linear);
    const auto rows = std::ssize(sketches.reference.samples);
    Sided<std::vector<float>> corners;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (const float value : sketches.reference.samples[row])
        corners.reference.push_back(value *
                                    static_cast<float>(folding[row * sketches.reference.rows / rows]));
      std::ranges::copy(sketches.quantized.samples[row], std::back_inserter(corners.quantized));
    }
    return RowFit(corners.reference, corners.quantized, rows).needsFactors();
  }

  void note() {
    for (int index = 0; index < layers_.size(); ++index) {
      Layer& layer = layers_[index];
      layer.inputFactors = carried_[index].input;
      const Factors& factors = carried_[index].factors;
      const int axis = reference_.channelAxisOf(layer.taps.reference.slot);
      const Sighting* seen = reference_.sighting(layer.taps.reference.slot);
      if (axis != kNone && seen->shape[axis] == factors.size())
        layer.factors = alongAxis(toFloat(Tensor::list(factors)), axis, static_cast<int>(seen->shape.size()));
    }
  }

  const Sided<const Anatomy*>& models_;
  const Anatomy& reference_;
  Matching& matching_;
  std::vector<Layer>& layers_;
  std::vector<Carried> carried_;
  std::set<int> banned_;
  std::set<int> paired_;  ///< The quantized model's groups that have a partner.
};

}  // namespace

void findChannelFactors(const Sided<const Anatomy*>& models, Matching& matching) {
  FactorSearch(models, matching).run();
}

std::optional<WeightPair> pairWeights(const Sided<const Anatomy*>& models, const Layer& layer) {
  auto weights = pairWeights(models, layer.pair.groups);
  if (!weights) return weights;
  Tensor& reference = weights->values.reference;
  if (Tensor expected = compensated(reference, layer.inputFactors)) reference = std::move(expected);
  if (layer.factors.size() != reference.dim(0)) return weights;
  const Factors factors = layer.factors.toDoubles();
  reference = scaleChannels(reference, factors);
  weights->linear.reference.bias = multiplied(weights->linear.reference.bias, factors);
  return weights;
}

}  // namespace ql
