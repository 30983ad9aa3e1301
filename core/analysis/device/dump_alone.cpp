// A float model against a dump, with no quantized file: the dump's tensors are the layers.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/analysis/device/compare_device.h"
#include "core/analysis/device/inquiry.h"
#include "core/analysis/pair/describe_layers.h"
#include "core/analysis/pair/verdict.h"

namespace ql {
namespace {

/// Gives each layer's new number, or kNone.
std::vector<int> keepDumpedLayers(Comparison& comparison, const DeviceInquiry& inquiry) {
  std::vector<int> numbers(comparison.layers.size(), kNone);
  std::vector<LayerResult> kept;
  for (int index = 0; index < numbers.size(); ++index) {
    if (!inquiry.placed.has(inquiry.points.ofLayer(index))) continue;
    numbers[index] = static_cast<int>(kept.size());
    LayerResult& layer = kept.emplace_back(std::move(comparison.layers[index]));
    layer.reason = tr("named “{}” in the dump", inquiry.placed.labelOf(inquiry.points.ofLayer(index)));
    layer.kernel = tr("the device's");
    layer.doubtful = inquiry.placed.isGuessed(inquiry.points.ofLayer(index));
    layer.weights = {};
  }
  comparison.layers = std::move(kept);
  const auto renumber = [&](int& layer) { layer = layer == kNone ? layer : numbers[layer]; };
  for (OutputResult& output : comparison.outputs) {
    renumber(output.layer);
    if (output.error.outcome == Outcome::NotMeasured)
      output.whyNotMeasured = tr("The dump does not hold it.");
  }
  for (const Side side : kSides) {
    for (int& layer : comparison.layerOfNode[side]) renumber(layer);
    comparison.unmatched[side].clear();
  }
  for (DeviceOutput& output : comparison.device->outputs) renumber(output.layer);
  return numbers;
}

/// Without the quantizers there is nothing to try, so only a layer that stands far out can be named.
std::optional<Finding> causeInDump(DeviceInquiry& inquiry, const Judgement& judgement, Answers answers,
                                   const std::vector<int>& numbers) {
  constexpr double kStandsOutDb = 10;
  const auto sqnrAt = [&](int point) {
    return std::fmax(inquiry.measured.points[point].departure.sqnrDb(), -HUGE_VAL);
  };
  std::vector<double> all;
  for (int point = 0; point < inquiry.points.size(); ++point) {
    if (inquiry.placed.has(point) && !inquiry.points[point].isInput) all.push_back(sqnrAt(point));
  }
  std::ranges::sort(all);
  std::vector<int> departing = inquiry.departingPoints();
  std::erase_if(departing, [&](int point) { return sqnrAt(point) > all[all.size() / 2] - kStandsOutDb; });
  if (departing.empty()) {
    if (!isHarmed(answers)) return std::nullopt;
    return Finding{
        .kind = FindingKind::Spread,
        .severity = answers == Answers::Lost ? Severity::Error : Severity::Warning,
        .title = tr("No layer of the dump stands out."),
        .evidence = tr("The own error of its {} tensors runs from {} to {}.", all.size(),
                       formatDecibels(all.back()), formatDecibels(all.front())),
        .advice =
            tr("Check that the dump is of these inputs. Dump more layers, or give the quantized model or "
               "its scales as well, so that fixes can be tried.")};
  }
  const int point = *std::ranges::min_element(departing, {}, sqnrAt);
  const Manner manner = mannerOf(inquiry.revisit(point));
  const int layer = inquiry.points[point].layer;
  const bool harmed =
      judgement.answers() == Answers::Lost && (answers == Answers::Lost || !inquiry.placed.isGuessed(point));
  Finding finding{
      .kind = manner.saturates ? FindingKind::Clipping : FindingKind::Unexplained,
      .severity = harmed ? Severity::Error : Severity::Warning,
      .reference = inquiry.nameOf(point),
      .layer = layer == kNone ? layer : numbers[layer],
      .title = tr("“{}” adds far more error than the other layers of the dump.", inquiry.shortNameOf(point)),
      .evidence = tr("Its own error is {}, and the usual one {}.", formatDecibels(sqnrAt(point)),
                     formatDecibels(all[all.size() / 2])),
      .advice = manner.advice.empty() ? tr("Keep this layer at a higher precision.") : manner.advice};
  if (!manner.sentence.empty()) finding.evidence += ' ' + manner.sentence;
  return finding;
}

}  // namespace

std::shared_ptr<const Comparison> compareWithDump(const Sided<ModelPtr>& models, const Samples& samples,
                                                  const Dump& dump, std::int64_t firstSample,
                                                  const CompareOptions& options, Progress& progress) {
  const auto start = std::chrono::steady_clock::now();
  const Progress::Scope scope(progress);
  progress.begin(tr("Placing the device's tensors"));
  PreparedPair pair(models, samples, options, progress);
  DeviceInquiry inquiry(pair, nullptr, dump, firstSample, progress);
  const DeviceResult device = inquiry.summary();
  Measurements measurements = inquiry.measured.asQuantized;
  std::map<std::int64_t, std::string> absent;
  for (std::int64_t sample = 0; sample < samples.size(); ++sample) {
    if (const std::string& why = measurements.samples[sample].whyLeftOut; !why.empty()) absent[sample] = why;
  }
  pair.leaveOut(absent);
  const auto comparison = std::make_shared<Comparison>(
      describeLayers(pair, measurements, compareWeights(pair, progress), progress));
  comparison->device = device;
  comparison->device->name = titleOf(dump);
  comparison->device->standsAlone = true;
  const std::vector<int> numbers = keepDumpedLayers(*comparison, inquiry);
  if (!inquiry.measured.hasAnswers) comparison->judgement = {};
  if (auto finding = causeInDump(inquiry, comparison->judgement, answersOf(pair, *comparison), numbers))
    comparison->findings.push_back(*std::move(finding));
  comparison->verdict = verdictOn(pair, *comparison);
  comparison->seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return comparison;
}

}  // namespace ql
