#include "core/analysis/device/inquiry.h"

#include <algorithm>

#include "core/analysis/device/misreadings.h"
#include "core/kernels/moving/movement.h"

namespace ql {
namespace {

Tensor shiftedBy(const Tensor& values, const Ints& shifts) {
  Ints after = shifts;
  for (std::int64_t& amount : after) amount = -amount;
  return pad(values, shifts, after);
}

}  // namespace

DeviceInquiry::DeviceInquiry(const PreparedPair& pair, const Comparison* comparison, const Dump& dump,
                             std::int64_t firstSample, Progress& progress)
    : pair(pair), points(pair, comparison), placed(pair, points, dump, firstSample) {
  leaveOutMisreadings(pair, points, placed);
  measured = measureDevice(pair, points, placed, dump.path, progress);
}

std::vector<int> DeviceInquiry::departingPoints() const {
  std::vector<int> departing;
  for (int index = 0; index < points.size(); ++index) {
    const DevicePoint& point = points[index];
    const bool judged = !point.isWhole && (point.isLayer || !point.isInput);
    if (judged && measured.points[index].departure.departs()) departing.push_back(index);
  }
  return departing;
}

DevicePoints::Upstream DeviceInquiry::upstreamOf(int point) const {
  return points.upstreamOf(point, [&](int other) { return placed.has(other); });
}

DepartedTensor DeviceInquiry::revisit(int point) {
  constexpr std::int64_t kEnoughValues = 4096;
  const Anatomy& model = pair.anatomy(Side::Quantized);
  Ints samples = measured.points[point].departingSamples;
  if (samples.empty()) samples = {placed.fullSample()};
  const std::int64_t size =
      std::max<std::int64_t>(elementCount(model.sighting(points[point].slot())->shape), 1);
  samples.resize(std::min<std::size_t>(samples.size(), 1 + kEnoughValues / size));

  const auto gather = [this, point, samples, sources = upstreamOf(point).known](const Ints& shifts) {
    const Follower follower(pair, points);
    Tensors expected;
    Tensors actual;
    for (const std::int64_t sample : samples) {
      const auto source = [&](int other, const Shape& shape) {
        const Tensor values = placed.valuesAt(other, sample, shape);
        const bool moves = values && shape.size() == shifts.size() && !shape.empty() &&
                           std::ranges::count(sources, other) > 0;
        return moves ? shiftedBy(values, shifts) : values;
      };
      follower.follow(
          pair.inputsFor(pair.read(sample)).quantized, source, [&](int other, const FollowedPoint& seen) {
            if (other != point) return Follower::Next::TakeOver;
            if (seen.given && (expected.empty() ||
                               (seen.expected.rank() > 1 && seen.expected.shape() == expected[0].shape()))) {
              expected.push_back(seen.expected);
              const bool finite = std::ranges::all_of(seen.given.values<float>(),
                                                      [](float value) { return std::isfinite(value); });
              actual.push_back(finite ? seen.actual : seen.given);
            }
            return Follower::Next::Stop;
          });
    }
    if (expected.empty()) return DepartedTensor();
    return expected.size() == 1
               ? DepartedTensor{expected[0], actual[0]}
               : DepartedTensor{concat(expected, 0), concat(actual, 0), std::ssize(expected)};
  };
  DepartedTensor tensor = gather({});
  require(tensor.expected && tensor.expected.size() > 0, "'{}' could not be read a second time",
          placed.labelOf(point));
  tensor.step = points[point].step;
  tensor.channelAxis = model.channelAxisOf(points[point].slot());
  tensor.recomputed = [gather](const Ints& shifts) { return gather(shifts).expected; };
  return tensor;
}

const std::string& DeviceInquiry::nameOf(int point) const {
  return pair.plan(Side::Reference).value(points[point].taps.reference.slot).name;
}

const std::string& DeviceInquiry::shortNameOf(int point) const {
  return pair.models().reference->names.ofValue(pair.valuesAt(points[point]).reference);
}

DeviceResult DeviceInquiry::summary() const {
  DeviceResult result{.samples = measured.samples,
                      .tensors = placed.count(),
                      .notes = placed.notes(),
                      .unplaced = placed.unplaced()};
  for (std::size_t index = 0; index < measured.outputs.size(); ++index) {
    const Output& output = pair.matching().outputs[index];
    const OutputOnDevice& sums = measured.outputs[index];
    DeviceOutput& shown = result.outputs.emplace_back(
        DeviceOutput{.reference = pair.plan(Side::Reference).value(output.taps.reference.slot).name,
                     .layer = output.layer});
    if (!sums.given) continue;
    shown.error = sums.device.figures();
    shown.writtenDb = sums.written.figures().rank();
    shown.againstFileDb = sums.againstFile.figures().rank();
  }
  const Judgement judgement = pair.judge().conclude(measured.asQuantized.tasks);
  if (!measured.hasAnswers || judgement.tasks.empty()) return result;
  const TaskResult& task = judgement.tasks.front();
  if (task.enough && !pair.samples().generated()) result.answers = task.answers;
  result.agreement = task.agreement;
  result.kl = task.figure("kl");
  result.sentence = task.sentence;
  return result;
}

}  // namespace ql
