// spread: the answers are harmed, and no place stands out.

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/prosecution.h"

namespace ql {
namespace {

/// With this much of the loss left when nothing is rounded, no setting of a quantizer can help.
constexpr double kMostlyNotRounding = 0.5;
/// Of the best gain. A cheaper setting that comes this near it is named instead.
constexpr double kNearlyAsGood = 0.8;
constexpr double kStandsOut = 0.5;
constexpr std::size_t kLayersPictured = 24;

/// The cheapest that keeps the answers or, if none does, that gains nearly the most.
const Setting& bestOf(const std::vector<Setting>& settings, const Comparison& comparison) {
  double most = 0;
  for (const Setting& setting : settings) most = std::fmax(most, setting.result.gainDb);
  return *std::ranges::min_element(settings, {}, [&](const Setting& setting) {
    const bool keeps =
        setting.result.answers == Answers::Kept && setting.result.gainDb >= std::min(most, 1.0);
    return std::tuple(!keeps, !keeps && !(setting.result.gainDb >= kNearlyAsGood * most),
                      setting.cost(comparison));
  });
}

std::string costOf(const SettingResult& setting) {
  std::string cost;
  if (setting.extraBytes > 0)
    cost = ' ' + tr("It adds about {} to the file.", formatBytes(setting.extraBytes));
  if (setting.productsWidened > 0)
    cost += ' ' + tr("It takes {} of the multiplications out of their integer type, which is slower.",
                     formatShare(setting.productsWidened));
  return cost;
}

/// The shares were measured with the faults in place, so they say little about what is left without them.
Finding restFinding(const Examination& examination, const Convictions& convictions) {
  std::vector<int> others = worstLayers(examination.comparison, examination.comparison.layers.size());
  std::erase_if(others, [&](int layer) { return convictions.explained.contains(layer); });
  const std::vector<TaskResult>& reached = convictions.reached->tasks;
  return examination.findingAt(
      others.empty() ? 0 : others.front(), FindingKind::Spread,
      tr("The rest of the loss is spread over many roundings."),
      reached.empty() ? "" : tr("With the other faults repaired, {}.", reached.front().sentence), "");
}

Finding spreadFinding(const Examination& examination) {
  const Comparison& comparison = examination.comparison;
  const std::vector<int> ranked = worstLayers(comparison, kLayersPictured);
  const int worst = ranked.empty() ? 0 : ranked.front();
  double ofWeights = 0;
  for (const LayerResult& layer : comparison.layers) ofWeights += std::fmax(layer.weightShare, 0);
  Finding finding = examination.findingAt(
      worst, FindingKind::Spread,
      comparison.layers[worst].share > kStandsOut
          ? tr("No fault was found: the loss is ordinary rounding, most of it in “{}”.",
               examination.nameOf(worst))
          : tr("No single fault explains the loss: it is spread over many roundings."),
      examination.losses.samples == 0
          ? tr("The roundings' shares could not be measured.")
          : tr("The largest share, {}, is in “{}”. Weights cause {} of the loss in all.",
               formatShare(comparison.layers[worst].share), examination.nameOf(worst),
               formatShare(ofWeights)),
      "");
  Picture picture{.title = tr("The largest shares of the loss"),
                  .xLabel = tr("layer, worst first"),
                  .yLabel = tr("share (%)")};
  for (const int layer : ranked) picture.bars.push_back(100 * comparison.layers[layer].share);
  if (examination.losses.samples > 0) finding.picture = std::move(picture);
  return finding;
}

Finding notRoundingFinding(const Examination& examination) {
  const std::vector<LayerResult>& layers = examination.comparison.layers;
  const auto worst = std::ranges::min_element(
      layers, {}, [](const LayerResult& layer) { return std::fmin(layer.own.rank(), HUGE_VAL); });
  const auto index = static_cast<int>(worst - layers.begin());
  return examination.findingAt(
      index, FindingKind::GraphDiffers, tr("The models compute something else even without any rounding."),
      tr("With every rounding taken away, {}. The largest own error is in “{}” ({}).",
         examination.losses.unrounded.tasks.front().sentence, examination.nameOf(index), worst->own.text()),
      tr("Compare the two graphs from that layer backwards, and check that the quantized model was made from "
         "this float model."));
}

}  // namespace

void addSpread(const Examination& examination, std::vector<Setting> settings, Convictions& convictions) {
  const Comparison& comparison = examination.comparison;
  const bool lost = comparison.verdict.answers == Answers::Lost;
  const bool told = std::ranges::any_of(convictions.findings, [&](const Finding& finding) {
    return finding.severity <= (lost ? Severity::Error : Severity::Warning);
  });
  if (!examination.harmed() ||
      (told && (!convictions.reached || convictions.reached->answers() == Answers::Kept)))
    return;
  const Severity severity = lost && !told ? Severity::Error : Severity::Warning;
  if (comparison.layers.empty()) {
    convictions.findings.push_back(
        {.kind = FindingKind::Unexplained,
         .severity = severity,
         .title = tr("No layer could be paired, so the loss cannot be placed."),
         .advice = tr("Check that the quantized model was made from this float model.")});
    return;
  }
  if (comparison.shares.rest > kMostlyNotRounding &&
      examination.losses.unrounded.answers() != Answers::Kept) {
    if (!told) convictions.findings.emplace_back(notRoundingFinding(examination)).severity = severity;
    return;
  }

  const bool afterOthers = !convictions.repaired.empty();
  Finding finding = afterOthers ? restFinding(examination, convictions) : spreadFinding(examination);
  finding.severity = severity;
  finding.advice =
      tr("No simple setting brings the answers back. Repair combines more fixes, and writes the model.");
  Trials& trials = examination.trials;
  if (afterOthers)
    trySettings(settings, comparison, examination.patcher, trials, convictions.repaired,
                samplesOfSettings(examination));
  if (!settings.empty()) {
    const Setting& best = bestOf(settings, comparison);
    Patch patch = examination.patcher.patchFor(best.fixes);
    patch.add(convictions.repaired);
    const std::vector<Score> scores = trials.run(tr("Trying settings of the whole model"),
                                                 convictions.repaired, {patch}, samplesOfProof(trials));
    const Gain gain = trials.gain(scores[0], scores[1]);
    if (scores[1].ran())
      finding.proof = proofOf(examination, tr("The setting “{}”", best.result.name), gain, gain.decibels > 1);

    if (gain.taskDb > 1 && gain.after.answers() != Answers::Lost) {
      finding.fixes = best.fixes;
      finding.advice =
          tr("Quantize again with that setting, the cheapest of {} that were tried for what it gains.",
             settings.size()) +
          costOf(best.result);
    }
  }
  convictions.findings.insert(
      severity == Severity::Error ? convictions.findings.begin() : convictions.findings.end(),
      std::move(finding));
}

}  // namespace ql
