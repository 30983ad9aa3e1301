#include "core/analysis/device/compare_device.h"

#include <algorithm>

#include "core/analysis/device/inquiry.h"
#include "core/analysis/pair/verdict.h"
#include "core/analysis/runtimes/runtime_run.h"
#include "core/formats/samples/sample_files.h"

namespace ql {
namespace {

void addDeviceSide(Comparison& comparison, const PreparedPair& pair, const Dump& dump,
                   std::int64_t firstSample, bool trusted, Progress& progress) {
  progress.begin(tr("Placing the device's tensors"));
  DeviceInquiry inquiry(pair, &comparison, dump, firstSample, progress);
  std::vector<Finding> findings = findDepartures(inquiry, comparison, trusted);
  comparison.device = inquiry.summary();
  comparison.device->departs = !findings.empty();
  for (int index = 0; index < inquiry.points.size(); ++index) {
    const DevicePoint& point = inquiry.points[index];
    if (!point.isLayer) continue;
    LayerResult& layer = comparison.layers[point.layer];
    layer.deviceSqnrDb = inquiry.measured.asQuantized.layers[point.layer].accumulated().figures().rank();
    layer.deviceOwnSqnrDb = inquiry.measured.points[index].departure.sqnrDb();
  }
  // An output that only reshapes a layer has that layer's figure.
  for (const DeviceOutput& output : comparison.device->outputs) {
    const int point = inquiry.points.ofLayer(output.layer);
    if (point == kNone || inquiry.placed.has(point) || output.error.outcome == Outcome::NotMeasured) continue;
    const auto written = std::ranges::find(comparison.outputs, output.layer, &OutputResult::layer);
    if (written->error.count == comparison.layers[output.layer].accumulated.count)
      comparison.layers[output.layer].deviceSqnrDb = output.error.rank();
  }
  comparison.findings.insert(comparison.findings.begin(), findings.begin(), findings.end());
  std::ranges::stable_sort(comparison.findings, {}, &Finding::severity);
}

/// The user ships what the device computes, so the worse of the two sides is the verdict.
void judgeWithDevice(Comparison& comparison, const PreparedPair& pair) {
  Verdict& verdict = comparison.verdict = verdictOn(pair, comparison);
  const DeviceResult& device = *comparison.device;
  if (!device.failure.empty()) return;
  const bool harmed = isHarmed(device.answers);
  const std::string ofFile = tr("As the file is written: {}", verdict.headline);
  if (harmed && (verdict.answers == Answers::Unknown || device.answers > verdict.answers)) {
    verdict.answers = device.answers;
    verdict.headline = device.answers == Answers::Lost
                           ? tr("On the device the answers are lost: {}.", device.sentence)
                           : tr("On the device the answers are degraded: {}.", device.sentence);
  } else if (device.departs && device.answers == Answers::Unknown && verdict.answers != Answers::Lost &&
             verdict.answers != Answers::Degraded) {
    verdict.answers = Answers::Unknown;
    verdict.headline = tr("The device departs from the file, and whether it keeps the answers is not known.");
  } else {
    return;
  }
  verdict.detail = ofFile + ' ' + verdict.detail;
  if (verdict.tone == Verdict::Tone::Sound) verdict.tone = Verdict::Tone::Caution;
  if (verdict.answers == Answers::Lost) verdict.tone = Verdict::Tone::Faulty;
}

}  // namespace

std::string titleOf(const Dump& dump) {
  return shortNameOf(dump.path) + (dump.tool.empty() ? "" : " (" + dump.tool + ')');
}

std::shared_ptr<const Comparison> withDump(const Comparison& comparison, const Samples& samples,
                                           const Dump& dump, std::int64_t firstSample,
                                           const CompareOptions& options, Progress& progress) {
  const Progress::Scope scope(progress);
  const PreparedPair pair(comparison, samples, options, progress);
  const auto extended = std::make_shared<Comparison>(comparison);
  addDeviceSide(*extended, pair, dump, firstSample, false, progress);
  extended->device->name = titleOf(dump);
  judgeWithDevice(*extended, pair);
  return extended;
}

std::shared_ptr<const Comparison> withRuntime(const Comparison& comparison, const Samples& samples,
                                              const DeviceChoice& choice, const CompareOptions& options,
                                              Progress& progress) {
  const Progress::Scope scope(progress);
  const PreparedPair pair(comparison, samples, options, progress);
  const auto extended = std::make_shared<Comparison>(comparison);
  try {
    const RuntimeRun run(pair, choice, progress);
    addDeviceSide(*extended, pair, run.dump(), 0, true, progress);
    extended->device->name = run.title();
    extended->device->milliseconds = run.milliseconds();
  } catch (const Error& error) {
    *extended = comparison;
    extended->device = {.name = findRuntime(choice.on)->title, .failure = error.what()};
    extended->failures.push_back(tr("{} gave no results: {}.", extended->device->name, error.what()));
  }
  judgeWithDevice(*extended, pair);
  return extended;
}

}  // namespace ql
