#include "core/analysis/trials/scheme_trial.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/trials/version.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The present ranges on another grid, where they can be kept: they must be fixed, and as many as wanted.
std::vector<Range> presentRanges(const Quantization& given, std::size_t count) {
  std::vector<Range> ranges;
  if (given.scale.size() != count || given.grid.blockSize > 0) return ranges;
  for (std::int64_t index = 0; index < given.scale.size(); ++index)
    ranges.push_back({given.rangeAt(index).first, given.rangeAt(index).second});
  return ranges;
}

}  // namespace

void SchemeTrial::Unrounded::add(const Tensor& values) {
  rank = values.rank();
  whole.add(values.values<float>());
  if (channelAxis == kNone) return;
  const auto [outer, length, inner] = AxisSplit(values.shape(), channelAxis);
  const Tensor byChannel = transpose(values.reshaped({outer, length, inner}), {1, 0, 2});
  channels.resize(length, {.maxBins = 512});
  for (std::int64_t channel = 0; channel < length; ++channel)
    channels[channel].add(byChannel.row(channel).values<float>());
}

SchemeTrial::SchemeTrial(const PreparedPair& pair, const Comparison& comparison, int layer, bool ofWeights,
                         std::int64_t samples)
    : pair_(pair),
      model_(pair.anatomy(Side::Quantized)),
      flow_(model_.flow()),
      quantizer_(*comparison.quantizerAt(ofWeights ? comparison.layers[layer].weights->quantizer
                                                   : comparison.layers[layer].quantizer)),
      layer_(pair.matching().layers[layer]),
      headId_(pair.groupOf(layer_, Side::Quantized).stages[0].step) {
  if (ofWeights) {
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
  const Patch unrounded = reround(pair, rounding_, std::nullopt);
  const Version version(pair, unrounded, nullptr, {tap.slot});
  values_.channelAxis =
      comparison.layers[layer].channelAxis == kNone ? kNone : model_.channelAxisOf(tap.slot);
  for (const std::int64_t chosen : pair.someSamples(samples)) {
    values_.add(tap.real(version.run(pair.samples().read(chosen), {}).at(tap.slot)));
  }
}

Patch SchemeTrial::patchFor(const Alternative& scheme) const {
  const Quantization quantization = quantizationFor(scheme);
  if (weights_) {
    Patch patch = withWeights(pair_, layer_, [quantization](const WeightPair& weights) {
      return fakeQuantize(toFloat(weights.values.reference), quantization);
    });
    patch.add(biasFor(quantization));
    return patch;
  }
  Patch patch = reround(pair_, rounding_, quantization, multiplierError(scheme.multiplierBits, quantization));
  if (scheme.sharedGridBits > 0 && headId_ != kNone)
    patch.change(headId_, {.operandGrid = sharedGrid(scheme.sharedGridBits)});
  return patch;
}

Range SchemeTrial::rangeUnder(const std::optional<Alternative>& scheme) const {
  const Quantization& quantization = scheme ? quantizationFor(*scheme) : quantizer_.quantization;
  if (!quantization.scale) return {values_.whole.lowest, values_.whole.highest};
  const auto [lowest, highest] = quantization.range();
  return {lowest, highest};
}

Histogram SchemeTrial::weightsUnder(const std::optional<Alternative>& scheme) const {
  Histogram histogram;
  if (!weights_) return histogram;
  const Tensor rounded = scheme ? fakeQuantize(weights_->values.reference, quantizationFor(*scheme))
                                : weights_->values.quantized;
  histogram.add(rounded.values<float>());
  return histogram;
}

const Quantization& SchemeTrial::quantizationFor(const Alternative& alternative) const {
  if (!lastFitted_ || lastFitted_->first != alternative) lastFitted_.emplace(alternative, fit(alternative));
  return lastFitted_->second;
}

Quantization SchemeTrial::fit(const Alternative& alternative) const {
  const Quantization& given = quantizer_.quantization;
  Grid grid = Grid::ofBits(alternative.bits, given.grid.lowest < 0);
  grid.tie = given.grid.tie;
  const bool perChannel = alternative.perChannel && values_.channelAxis != kNone;
  grid.axis = perChannel ? values_.channelAxis : 0;
  const std::span<const Histogram> histograms =
      perChannel ? std::span(values_.channels) : std::span(&values_.whole, 1);
  std::vector<Range> ranges =
      alternative.range ? std::vector<Range>() : presentRanges(given, histograms.size());
  const bool keepsRange = !ranges.empty();
  if (keepsRange && alternative.bits == given.grid.bits() &&
      alternative.symmetric == quantizer_.symmetric()) {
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
    lowest.push_back(keepsRange && quantizer_.symmetric() ? -range.highest : range.lowest);
    highest.push_back(range.highest);
  }
  const Quantization fitted =
      quantizationForRange(grid, Tensor::list(lowest), Tensor::list(highest), alternative.symmetric);
  return alternative.powerOfTwo ? withPowerOfTwoScales(fitted) : fitted;
}

/// A bias that is added to integer sums is rounded in steps of input scale × weight scale.
Patch SchemeTrial::biasFor(const Quantization& weights) const {
  const Step& head = model_.plan().step(headId_);
  const Tensor input = flow_.quantizationBehind(head.inputs[0]).scale;
  if (input.size() != 1 || flow_.quantizationBehind(flow_.biasOf(head)).grid.bits() < 32) return {};
  Sided<LinearPart> rounded = weights_->linear;
  std::int64_t channel = 0;
  for (double& bias : rounded.reference.bias) {
    const double step = input.item() * weights.scale.at(channel++ % weights.scale.size());
    bias = std::rint(bias / step) * step;
  }
  return withReferenceBias(pair_, layer_, rounded);
}

/// An integer kernel multiplies its sums by input scale × weight scale / output scale, held as a
/// fraction in [0.5, 1) and a shift. Rounding that fraction is an error of gain in each channel.
Tensor SchemeTrial::multiplierError(int bits, const Quantization& output) const {
  if (bits >= 32 || headId_ == kNone) return {};
  const Step& head = model_.plan().step(headId_);
  const Tensor input = flow_.quantizationBehind(head.inputs[0]).scale;
  const Tensor weights = flow_.quantizationBehind(flow_.weightsOf(head)).scale;
  if (input.size() != 1 || !weights || !head.meaning.channelAxis) return {};
  std::vector<float> gains;
  for (std::int64_t channel = 0; channel < std::max(weights.size(), output.scale.size()); ++channel) {
    int exponent = 0;
    const double fraction = std::frexp(
        input.item() * weights.at(channel % weights.size()) / output.scale.at(channel % output.scale.size()),
        &exponent);
    gains.push_back(
        fraction == 0
            ? 1
            : static_cast<float>(std::ldexp(std::rint(std::ldexp(fraction, bits - 1)), 1 - bits) / fraction));
  }
  return alongAxis(Tensor::list(gains), *head.meaning.channelAxis, values_.rank);
}

/// It spans the ranges of all operands.
Quantization SchemeTrial::sharedGrid(int bits) const {
  Range whole;
  for (const SlotId input : model_.plan().step(headId_).inputs) {
    const Quantization operand = flow_.quantizationBehind(input);
    require(static_cast<bool>(operand.scale),
            "an operand of this layer has no fixed range, so there is no shared grid");
    whole = {std::min(whole.lowest, operand.range().first), std::max(whole.highest, operand.range().second)};
  }
  return quantizationForRange(Grid::ofBits(bits, false), Tensor::scalar(whole.lowest),
                              Tensor::scalar(whole.highest), false);
}

}  // namespace ql
