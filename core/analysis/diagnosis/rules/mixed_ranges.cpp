// mixed-ranges: one scale serves parts of very different size.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/range_fit.h"
#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// A channel's extremes mean little on fewer values.
constexpr std::int64_t kEnoughValuesPerChannel = 16;
/// A channel of this root mean square, in steps, keeps 14 dB. One that keeps more is faint, but not lost.
constexpr double kLostSteps = 1.45;

constexpr std::size_t kHalf = 2;
constexpr std::size_t kTenth = 10;

struct Parts {
  std::vector<double> sizes;  ///< Each part's largest magnitude.
  double small = 0;           ///< The size that stands for the parts at risk.
  double smallRms = 0;        ///< Of such a part, where the parts are channels.
  bool concatenated = false;
};

Parts partsOfConcat(const Examination& examination, const Group& concat) {
  Parts parts{.concatenated = true};
  for (const int input : concat.inputs) {
    const Group& part = examination.pair.anatomy(Side::Reference).groups()[input];
    const int layer = examination.pair.matching().layerOfSlot.reference[part.stages.back().views[0].slot];
    if (layer == kNone || !examination.measured(layer)) continue;
    const Histogram values = examination.valuesOf(layer);
    parts.sizes.push_back(std::max(-values.lowest, values.highest));
    if (parts.sizes.back() > 0 && (parts.small == 0 || parts.sizes.back() < parts.small))
      parts.small = parts.sizes.back();
  }
  return parts;
}

/// Inside a network a few faint channels are normal, so the median must be at risk. In an output
/// every channel is read, and a tenth of them is enough.
Parts partsByChannel(const Examination& examination, int layer) {
  const ReferenceValues& values = examination.measurements.references[layer];
  const std::vector<float>& largest = values.largestOfChannels;
  Parts parts;
  const std::int64_t count = examination.valuesOf(layer).total();
  if (count < kEnoughValuesPerChannel * std::ssize(largest)) return parts;
  parts.sizes.assign(largest.begin(), largest.end());
  std::vector<double> live = parts.sizes;
  std::erase(live, 0);
  if (live.empty()) return parts;
  const bool isOutput = std::ranges::count(examination.pair.matching().outputs, layer, &Output::layer) > 0;
  parts.small = nthSmallest(live, (live.size() - 1) / (isOutput ? kTenth : kHalf));
  const double perChannel = static_cast<double>(count) / static_cast<double>(parts.sizes.size());
  const auto channel = std::ranges::find(parts.sizes, parts.small) - parts.sizes.begin();
  parts.smallRms = std::sqrt(values.squaresOfChannels[channel] / perChannel);
  return parts;
}

}  // namespace

void examineMixedRanges(Examination& examination) {
  std::set<int> tiesSeen;
  for (const ActivationRounding& rounding : examination.roundings) {
    const int layer = rounding.layer;
    const Group& group = examination.pair.groupOf(examination.layer(layer), Side::Reference);
    // Most probabilities are tiny by nature.
    if (!canJudgeRange(examination, rounding) || group.kind == "Softmax" || group.kind == "Sigmoid") continue;
    Parts parts = group.kind == "Concat" ? partsOfConcat(examination, group) : Parts();
    if (parts.sizes.size() < 2) parts = partsByChannel(examination, layer);
    if (parts.small == 0) continue;
    const double large = std::ranges::max(parts.sizes);
    const double step = rounding.range().width() / rounding.steps();
    if (large < parts.small * faultyRatio(rounding.quantizer->quantization.grid) ||
        !tiesSeen.insert(rounding.tie).second)
      continue;

    const std::string& name = examination.nameOf(layer);
    Suspect suspect{
        .finding = examination.findingAt(
            layer, FindingKind::MixedRanges,
            tr("One scale serves parts of very different size in “{}”, and the small ones are lost.", name),
            tr("Its largest part reaches {:.4g} and its small ones only {:.4g}. One step of the shared scale "
               "is {:.4g}, which leaves them about {:.0f} levels.",
               large, parts.small, step, 1 + std::floor(parts.small / step + 0.5)),
            parts.concatenated ? tr("Keep the parts as separate tensors, bring them to one size before "
                                    "joining them, or leave this node in float.")
                               : tr("Even out the channels before quantizing, give this tensor more bits, or "
                                    "leave it in float.")),
        .strong = parts.smallRms < kLostSteps * step,
        .remedy = tr("Leaving this tensor in float")};
    suspect.finding.picture = Picture{.title = tr("The size of each part, and one step of the scale"),
                                      .xLabel = parts.concatenated ? tr("part") : tr("channel"),
                                      .yLabel = tr("largest magnitude"),
                                      .bars = parts.sizes,
                                      .band = std::pair(0.0, step),
                                      .bandLabel = tr("one step"),
                                      .logarithmic = true};
    for (const ActivationRounding& other : examination.roundings) {
      if (other.tie == rounding.tie) suspect.explains.insert(other.layer);
    }
    suspect.fixes = {
        examination.fixAt(FixKind::FloatTensors, {suspect.explains.begin(), suspect.explains.end()})};
    // A small part that was given the whole's scale looks like a wide range, but this is its cause.
    const bool wholeFits = !rangeFitOf(examination, rounding).isWide();
    if (suspect.strong) suspect.covers = suspect.explains;
    if (wholeFits) examination.suspects.push_back(std::move(suspect));
  }
}

}  // namespace ql
