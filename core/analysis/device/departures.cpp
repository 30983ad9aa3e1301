// The device-differs finding.
#include <algorithm>
#include <cmath>

#include "core/analysis/device/inquiry.h"

namespace ql {
namespace {

constexpr double kHarmfulDropDb = 6;
/// Above this an output serves any task, however much better it could be.
constexpr double kAmpleDb = 25;
constexpr double kMuchFurtherDb = 10;

struct OutputHarm {
  bool harmful = false;
  int output = kNone;
  std::string sentence;
};

OutputHarm harmOnDevice(const DeviceInquiry& inquiry) {
  const DeviceMeasurements& measured = inquiry.measured;
  OutputHarm harm;
  double largestDrop = -HUGE_VAL;
  for (const int index : inquiry.pair.judge().outputs()) {
    const OutputOnDevice& output = measured.outputs[index];
    const double device = output.device.figures().rank();
    const double written = output.written.figures().rank();
    const double drop = device == written ? 0 : written - device;
    if (!(drop > largestDrop)) continue;
    largestDrop = drop;
    const std::string name = inquiry.pair.models().reference->names.ofValue(
        inquiry.pair.valuesAt(inquiry.pair.matching().outputs[index]).reference);
    harm = {drop >= kHarmfulDropDb && device < kAmpleDb, index,
            output.given ? tr("The output “{}” is {} on the device, and {} as written.", name,
                              formatDecibels(device), formatDecibels(written))
                         : tr("Computed on from the device's last tensors, the output “{}” would be {}; as "
                              "written it is {}.",
                              name, formatDecibels(device), formatDecibels(written))};
  }
  const Judgement device = inquiry.pair.judge().conclude(measured.asQuantized.tasks);
  const Judgement written = inquiry.pair.judge().conclude(measured.writtenTasks);
  const bool worse = device.answers() != Answers::Unknown && device.answers() > written.answers();
  // With few samples one changed answer crosses a bound, so the smooth measure must agree.
  harm.harmful = harm.harmful || (worse && device.loss() > 3 * written.loss() && device.loss() > 1);
  return harm;
}

std::string extentOf(const Departure& departure, double step) {
  if (!std::isfinite(departure.sqnrDb())) return {};
  std::string text =
      tr("It agrees to {} with what the file computes from the device's own inputs to it, where flipped "
         "codes would explain {}.",
         formatDecibels(departure.sqnrDb()), formatDecibels(departure.explainedDb()));
  if (step > 0)
    text += ' ' + tr("{} of its codes differ, by up to {:.0f}.", formatShare(departure.changedShare()),
                     departure.largest() / step);
  return text;
}

/// True if a later tensor of the device is what the file computes from this one.
bool isFollowedFrom(const DeviceInquiry& inquiry, int point) {
  for (int later = point + 1; later < inquiry.points.size(); ++later) {
    const Departure& departure = inquiry.measured.points[later].departure;
    if (departure.measured() && !departure.departs() &&
        std::ranges::count(inquiry.upstreamOf(later).known, point) > 0)
      return true;
  }
  return false;
}

/// Why the departure may lie in what was given, not in the device. Empty if there is no such doubt.
std::string doubtAbout(const DeviceInquiry& inquiry, int point, const DepartedTensor& tensor,
                       const Manner& manner, bool trusted) {
  if (!inquiry.measured.points[point].departure.isGross()) return {};
  if (inquiry.placed.isGuessed(point) && !isFollowedFrom(inquiry, point))
    return tr(
        "Its layout, type or scale in the dump had to be guessed, and no later tensor confirms the guess.");
  if (trusted || !manner.sentence.empty() || !inquiry.upstreamOf(point).known.empty() ||
      stemFromSameInputs(tensor))
    return {};
  return inquiry.measured.points[point].soundSamples > 0
             ? tr("It is right on {} of {} samples and unrelated on the others, as if those were in another "
                  "order.",
                  inquiry.measured.points[point].soundSamples, inquiry.measured.points[point].samples)
             : tr("It is unrelated to the right values, and no tensor before it shows that the dump is of "
                  "this model and these inputs.");
}

Finding findingOnDevice(const DeviceInquiry& inquiry, const Comparison& comparison, int point) {
  const int layer = inquiry.points[point].layer;
  return {.kind = FindingKind::DeviceDiffers,
          .severity = Severity::Warning,
          .reference = inquiry.nameOf(point),
          .layer = layer,
          .node = layer == kNone ? kNone : comparison.layers[layer].mainNode.quantized};
}

Finding departureAt(DeviceInquiry& inquiry, const Comparison& comparison, int point, const OutputHarm* harm,
                    bool trusted) {
  const DepartedTensor tensor = inquiry.revisit(point);
  const Manner manner = mannerOf(tensor);
  const std::string doubt = doubtAbout(inquiry, point, tensor, manner, trusted);
  const std::vector<int> skipped = inquiry.upstreamOf(point).skipped;
  const std::string& name = inquiry.shortNameOf(point);
  Finding finding = findingOnDevice(inquiry, comparison, point);
  finding.title = skipped.empty() ? tr("The device departs from the file at “{}”.", name)
                                  : tr("The device departs from the file at “{}” or before.", name);
  std::vector<std::string> evidence{manner.sentence,
                                    extentOf(inquiry.measured.points[point].departure, tensor.step)};
  finding.advice =
      manner.advice.empty()
          ? tr("Keep this operator off the device, or in float, to confirm it. Then check the weights and "
               "attributes that the compiler gave it.")
          : manner.advice;
  if (!skipped.empty()) {
    evidence.push_back(tr(
        "The device gave none of the {} layers before it, from “{}” on, so the cause may lie in any of them.",
        skipped.size(), inquiry.shortNameOf(skipped.front())));
    if (manner.advice.empty() && !trusted)
      finding.advice = tr("Dump the layers in between to find the place.");
  }
  if (harm != nullptr) evidence.push_back(harm->sentence);
  if (harm != nullptr && harm->harmful && doubt.empty()) finding.severity = Severity::Error;
  if (!doubt.empty()) {
    finding.title =
        tr("“{}” in the dump is not what the file computes, which need not be the device's fault.", name);
    evidence.insert(evidence.begin(), doubt);
    finding.advice =
        tr("Check that the dump is of this model and these inputs, in this order. Dump the input and more "
           "layers too.");
  }
  std::erase(evidence, "");
  finding.evidence = join(evidence, " ");
  return finding;
}

}  // namespace

std::vector<Finding> findDepartures(DeviceInquiry& inquiry, const Comparison& comparison, bool trusted) {
  const OutputHarm harm = harmOnDevice(inquiry);
  const std::vector<int> departing = inquiry.departingPoints();
  if (departing.empty()) {
    if (!harm.harmful || harm.output == kNone) return {};
    const SlotId output = inquiry.pair.matching().outputs[harm.output].taps.quantized.slot;
    Finding finding = findingOnDevice(inquiry, comparison, inquiry.points.at(output));
    finding.title = tr("The output is worse on the device, though no single layer departs.");
    finding.evidence = harm.sentence + ' ' + tr("Small differences add up, or the model magnifies them.");
    finding.advice = tr("Give more bits to the layers with the largest shares of the loss.");
    return {finding};
  }
  const auto sqnrAt = [&](int point) {
    return std::fmax(inquiry.measured.points[point].departure.sqnrDb(), -HUGE_VAL);
  };
  const int first = departing.front();
  const int worst = *std::ranges::min_element(departing, {}, sqnrAt);
  const bool firstIsSlight =
      !inquiry.measured.points[first].departure.isGross() && sqnrAt(worst) < sqnrAt(first) - kMuchFurtherDb;
  std::vector<Finding> findings{
      departureAt(inquiry, comparison, first, firstIsSlight ? nullptr : &harm, trusted)};
  if (departing.size() > 1)
    findings[0].evidence +=
        ' ' + tr("Later tensors that depart too, each from its own inputs: {}.", departing.size() - 1);
  if (firstIsSlight)
    findings.insert(findings.begin(), departureAt(inquiry, comparison, worst, &harm, trusted));
  return findings;
}

}  // namespace ql
