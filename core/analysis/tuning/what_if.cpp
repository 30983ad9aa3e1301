#include "core/analysis/tuning/what_if.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/trials/activation_roundings.h"
#include "core/analysis/trials/trials.h"
#include "core/analysis/trials/version.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The values that a quantizer is given, as a whole and by channel.
struct Unrounded {
  int channelAxis = kNone;
  int rank = 0;
  Histogram whole{.maxBins = 2048};
  std::vector<Histogram> channels;

  void add(const Tensor& values) {
    rank = values.rank();
    whole.add(values.values<float>());
    if (channelAxis == kNone) return;
    const auto [outer, length, inner] = AxisSplit(values.shape(), channelAxis);
    const Tensor byChannel = transpose(values.reshaped({outer, length, inner}), {1, 0, 2});
    channels.resize(length, {.maxBins = 512});
    for (std::int64_t channel = 0; channel < length; ++channel)
      channels[channel].add(byChannel.row(channel).values<float>());
  }
};

/// The present ranges on another grid, where they can be kept: they must be fixed, and as many as wanted.
std::vector<Range> presentRanges(const Quantization& given, std::size_t count) {
  std::vector<Range> ranges;
  if (given.scale.size() != count || given.grid.blockSize > 0) return ranges;
  for (std::int64_t index = 0; index < given.scale.size(); ++index)
    ranges.push_back({given.rangeAt(index).first, given.rangeAt(index).second});
  return ranges;
}

Quantization quantizationFor(const Alternative& alternative, const Quantizer& quantizer,
                             const Unrounded& values) {
  const Quantization& given = quantizer.quantization;
  Grid grid = Grid::ofBits(alternative.bits, given.grid.lowest < 0);
  grid.tie = given.grid.tie;
  const bool perChannel = alternative.perChannel && values.channelAxis != kNone;
  grid.axis = perChannel ? values.channelAxis : 0;
  const std::span<const Histogram> histograms =
      perChannel ? std::span(values.channels) : std::span(&values.whole, 1);
  std::vector<Range> ranges =
      alternative.range ? std::vector<Range>() : presentRanges(given, histograms.size());
  const bool keepsRange = !ranges.empty();
  if (keepsRange && alternative.bits == given.grid.bits() && alternative.symmetric == quantizer.symmetric()) {
    Quantization same{grid, toFloat(given.scale), given.zeroPoint};
    return alternative.powerOfTwo ? withPowerOfTwoScales(same) : same;
  }
  for (const Histogram& histogram : keepsRange ? std::span<const Histogram>() : histograms) {
    throwIfCancelled();
    ranges.push_back(
        chooseRange(histogram, {alternative.range.value_or(RangeMethod::MinMax), grid.highest - grid.lowest,
                                alternative.symmetric, alternative.percentile}));
  }
  std::vector<double> lowest;
  std::vector<double> highest;
  for (const Range& range : ranges) {
    // A symmetric range has one more code below zero than above; that one is no part of its size.
    lowest.push_back(keepsRange && quantizer.symmetric() ? -range.highest : range.lowest);
    highest.push_back(range.highest);
  }
  const Quantization fitted =
      quantizationForRange(grid, Tensor::list(lowest), Tensor::list(highest), alternative.symmetric);
  return alternative.powerOfTwo ? withPowerOfTwoScales(fitted) : fitted;
}

class Experiment {
 public:
  Experiment(const PreparedPair& pair, const Comparison& comparison, int quantizer, int layer,
             std::int64_t samples)
      : pair_(pair),
        model_(pair.anatomy(Side::Quantized)),
        flow_(model_.flow()),
        quantizer_(comparison.models.quantized->quantizers[quantizer]),
        layer_(pair.matching().layers[layer]),
        headId_(pair.groupOf(layer_, Side::Quantized).stages[0].step) {
    if (quantizer_.subject == Quantized::Weight) {
      weights_ = pair.weightsOf(layer_);
      for (const Side side : kSides) weights_->values[side] = toFloat(weights_->values[side]);
      values_.channelAxis = 0;
      values_.add(weights_->values.reference);
      return;
    }
    for (const ActivationRounding& rounding : findActivationRoundings(pair)) {
      if (rounding.quantizer == &quantizer_) rounding_ = rounding;
    }
    require(rounding_.quantizer != nullptr, "other schemes cannot be tried on this quantizer");
    // Left unrounded, the layer shows what its quantizer is given.
    const Tap& tap = layer_.taps.quantized;
    const Repair unrounded = reround(pair, rounding_, std::nullopt);
    const Version version(pair, unrounded, nullptr, {tap.slot});
    values_.channelAxis =
        comparison.layers[layer].channelAxis == kNone ? kNone : model_.channelAxisOf(tap.slot);
    for (const std::int64_t chosen : pair.someSamples(samples)) {
      values_.add(tap.real(version.run(pair.samples().read(chosen), {}).at(tap.slot)));
    }
  }

  /// Fills in what is known without running, and gives the repair that tries it.
  Repair prepare(AlternativeResult& result) const {
    const Alternative& alternative = result.alternative;
    const Quantization quantization = quantizationFor(alternative, quantizer_, values_);
    std::tie(result.range.lowest, result.range.highest) = quantization.range();
    if (weights_) {
      const Tensor rounded = fakeQuantize(weights_->values.reference, quantization);
      result.values.add(rounded.values<float>());
      Repair repair = withWeights(pair_, layer_, *weights_, rounded);
      repair.add(biasFor(quantization));
      return repair;
    }
    Repair repair =
        reround(pair_, rounding_, quantization, multiplierError(alternative.multiplierBits, quantization));
    if (alternative.sharedGridBits > 0 && headId_ != kNone)
      repair.change(headId_, {.operandGrid = sharedGrid(alternative.sharedGridBits)});
    return repair;
  }

  void describePresent(AlternativeResult& result) const {
    result.range = {values_.whole.lowest, values_.whole.highest};
    if (quantizer_.quantization.scale)
      std::tie(result.range.lowest, result.range.highest) = quantizer_.quantization.range();
    if (weights_) result.values.add(weights_->values.quantized.values<float>());
  }

 private:
  /// A bias that is added to integer sums is rounded in steps of input scale × weight scale.
  Repair biasFor(const Quantization& weights) const {
    const Step& head = model_.plan().step(headId_);
    const Tensor input = flow_.quantizationBehind(head.inputs[0]).scale;
    if (input.size() != 1 || flow_.quantizationBehind(flow_.biasOf(head)).grid.bits() < 32) return {};
    WeightPair rounded = *weights_;
    std::int64_t channel = 0;
    for (double& bias : rounded.linear.reference.bias) {
      const double step = input.item() * weights.scale.at(channel++ % weights.scale.size());
      bias = std::rint(bias / step) * step;
    }
    return withReferenceBias(pair_, layer_, rounded);
  }

  /// An integer kernel multiplies its sums by input scale × weight scale / output scale, held as a
  /// fraction in [0.5, 1) and a shift. Rounding that fraction is an error of gain in each channel.
  Tensor multiplierError(int bits, const Quantization& output) const {
    if (bits >= 32 || headId_ == kNone) return {};
    const Step& head = model_.plan().step(headId_);
    const Tensor input = flow_.quantizationBehind(head.inputs[0]).scale;
    const Tensor weights = flow_.quantizationBehind(flow_.weightsOf(head)).scale;
    if (input.size() != 1 || !weights || !head.meaning.channelAxis) return {};
    std::vector<float> gains;
    for (std::int64_t channel = 0; channel < std::max(weights.size(), output.scale.size()); ++channel) {
      int exponent = 0;
      const double fraction = std::frexp(input.item() * weights.at(channel % weights.size()) /
                                             output.scale.at(channel % output.scale.size()),
                                         &exponent);
      gains.push_back(fraction == 0
                          ? 1
                          : static_cast<float>(
                                std::ldexp(std::rint(std::ldexp(fraction, bits - 1)), 1 - bits) / fraction));
    }
    return alongAxis(Tensor::list(gains), *head.meaning.channelAxis, values_.rank);
  }

  /// It spans the ranges of all operands.
  Quantization sharedGrid(int bits) const {
    Range whole;
    for (const SlotId input : model_.plan().step(headId_).inputs) {
      const Quantization operand = flow_.quantizationBehind(input);
      require(static_cast<bool>(operand.scale),
              "an operand of this layer has no fixed range, so there is no shared grid");
      whole = {std::min(whole.lowest, operand.range().first),
               std::max(whole.highest, operand.range().second)};
    }
    return quantizationForRange(Grid::ofBits(bits, false), Tensor::scalar(whole.lowest),
                                Tensor::scalar(whole.highest), false);
  }

  const PreparedPair& pair_;
  const Anatomy& model_;
  const DataFlow& flow_;
  const Quantizer& quantizer_;
  const Layer& layer_;
  StepId headId_;
  std::optional<WeightPair> weights_;
  ActivationRounding rounding_;
  Unrounded values_;
};

void record(const Score& score, AlternativeResult& result) {
  if (score.targets.empty()) return;
  result.own = score.own.figures();
  result.errors = score.ownErrors;
  if (result.values.counts.empty()) result.values = score.values;
  result.outputDb = score.worstDb();
}

}  // namespace

std::shared_ptr<const WhatIf> tryAlternatives(const Comparison& comparison, const Samples& samples,
                                              const CompareOptions& options, int quantizer,
                                              const std::vector<Alternative>& alternatives,
                                              Progress& progress) {
  const Progress::Scope scope(progress);
  const WhatIfChoices choices = whatIfChoices(comparison, quantizer);
  require(choices.layer != kNone, "other schemes cannot be tried on this quantizer");
  progress.begin(tr("Collecting the values to be rounded"));
  const PreparedPair pair(comparison, samples, options, progress);

  Trials trials(pair, progress);
  const OpenModel& model = *comparison.models.quantized;
  const ValueId tensor = model.quantizers[quantizer].tensor;
  WhatIf result{.quantizer = quantizer,
                .tensor = tensor == kNone ? "" : model.graph().values[tensor].name,
                .name = tensor == kNone ? "" : model.names.ofValue(tensor),
                .layer = choices.layer,
                .samples = trials.mostSamples(),
                .present = {.alternative = choices.present, .label = choices.present.label()}};
  const Experiment experiment(pair, comparison, quantizer, choices.layer, result.samples);
  experiment.describePresent(result.present);
  std::vector<Repair> repairs;
  for (const Alternative& alternative : alternatives) {
    result.tried.push_back({.alternative = alternative, .label = alternative.label()});
    repairs.push_back(experiment.prepare(result.tried.back()));
  }

  const std::vector<Score> scores =
      trials.run(tr("Trying {} schemes", repairs.size()), {}, repairs, result.samples, choices.layer);
  if (!trials.failure().empty()) throw Error(trials.failure());
  record(scores[0], result.present);
  // A tenth of a decibel is within what other samples would change.
  double bestDb = result.present.own.rank() + 0.1;
  for (int index = 0; index < result.tried.size(); ++index) {
    AlternativeResult& tried = result.tried[index];
    record(scores[index + 1], tried);
    if (tried.alternative.bits <= choices.present.bits && tried.own.rank() > bestDb)
      std::tie(result.best, bestDb) = std::pair(index, tried.own.rank());
  }
  return std::make_shared<const WhatIf>(std::move(result));
}

}  // namespace ql
