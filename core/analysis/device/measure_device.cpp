#include "core/analysis/device/measure_device.h"

#include <algorithm>

#include "core/analysis/tasks/scores.h"

namespace ql {
namespace {

constexpr std::size_t kDepartingSamplesKept = 8;
/// An input that is further off than this was not merely rounded otherwise.
constexpr double kSameInputDb = 15;

Slots referenceSlotsOf(const PreparedPair& pair, const DevicePoints& points) {
  Slots slots;
  for (const DevicePoint& point : points) slots.push_back(point.taps.reference.slot);
  for (const Output& output : pair.matching().outputs) {
    if (pair.measurable(output)) slots.push_back(output.taps.reference.slot);
  }
  return slots;
}

class DevicePass {
 public:
  DevicePass(const PreparedPair& pair, const DevicePoints& points, PlacedDump& dump, const Path& path)
      : pair_(pair),
        points_(points),
        dump_(dump),
        path_(path),
        follower_(pair, points),
        referenceProgram_(pair.plan(Side::Reference), Form::Written, referenceSlotsOf(pair, points)) {
    result_.points.resize(points.size());
    Measurements& figures = result_.asQuantized;
    for (const Layer& layer : pair.matching().layers)
      figures.layers.emplace_back(measuredChannelAxis(pair, layer), std::nullopt);
    for (const Output& output : pair.matching().outputs) {
      const int point = pair.measurable(output) ? points.at(output.taps.quantized.slot) : kNone;
      result_.outputs.emplace_back().given =
          point != kNone && (dump.has(point) || dump.has(layerShownBy(point)));
      const bool isList =
          pair.judge().isJudgedAs(static_cast<int>(figures.outputs.size()), TaskKind::Classes);
      figures.outputs.emplace_back().classScores = isList && isOneList(output);
      if (point != kNone) atOutputs_[point];
    }
    for (std::int64_t sample = 0; sample < pair.samples().size(); ++sample) {
      const auto why = pair.leftOut().find(sample);
      figures.samples.push_back(
          {.name = pair.samples().nameOf(sample),
           .label = pair.samples().labelOf(sample).value_or(-1),
           .whyLeftOut = why == pair.leftOut().end() ? tr("the dump has no run for it") : why->second});
    }
    const std::vector<int>& judged = pair.judge().outputs();
    result_.hasAnswers = !judged.empty() && std::ranges::all_of(judged, [&](int output) {
      return result_.outputs[output].given;
    });
  }

  void add(std::int64_t sample) {
    const Sided<Tensors> inputs = pair_.inputsFor(pair_.read(sample));
    const HiddenPositions hidden(pair_.plan(Side::Reference).graph(), inputs.reference);
    Execution reference(referenceProgram_);
    Execution written(follower_.program());
    reference.feedInputs(inputs.reference);
    written.feedInputs(inputs.quantized);
    std::vector<bool> given(points_.size());
    follower_.follow(
        inputs.quantized, [&](int point, const Shape& shape) { return dump_.valuesAt(point, sample, shape); },
        [&](int index, const FollowedPoint& seen) {
          const DevicePoint& point = points_[index];
          const Tensor truth = point.taps.reference.real(reference.take(point.taps.reference.slot));
          const Tensor file = point.taps.quantized.real(written.take(point.slot()));
          given[index] = static_cast<bool>(seen.given);
          if (atOutputs_.contains(index)) atOutputs_[index] = {file, seen.given ? seen.given : seen.expected};
          if (seen.given) addPoint(index, sample, seen, truth, hidden);
          return Follower::Next::TakeOver;
        });
    if (std::ranges::count(given, true) == 0) return;
    ++result_.samples;
    result_.asQuantized.samples[sample].whyLeftOut.clear();
    addOutputs(sample, inputs.reference, reference, given, hidden);
  }

  DeviceMeasurements finish() { return std::move(result_); }

 private:
  struct AtOutput {
    Tensor written;
    Tensor device;
  };

  bool isOneList(const Output& output) const {
    const Shape& shape = pair_.anatomy(Side::Reference).sighting(output.taps.reference.slot)->shape;
    return !shape.empty() && std::ranges::max(shape) == elementCount(shape);
  }

  /// The point of the layer whose values an output holds, moved at most; or kNone.
  int layerShownBy(int point) const {
    const int layer = points_.ofLayer(points_[point].layer);
    const Anatomy& model = pair_.anatomy(Side::Quantized);
    return layer != kNone && model.placeOf(points_[layer].slot()) == model.placeOf(points_[point].slot())
               ? layer
               : kNone;
  }

  void addPoint(int index, std::int64_t sample, const FollowedPoint& seen, const Tensor& truth,
                const HiddenPositions& hidden) {
    const DevicePoint& point = points_[index];
    Departure departure;
    departure.add(point, seen, hidden);
    if (point.isInput && departure.departs() && !(departure.sqnrDb() >= kSameInputDb)) {
      fail(
          "{}: '{}' is not sample {} of the inputs ({}). Give the inputs that the device ran on, in their "
          "order. If these are the ones, the device prepares them otherwise",
          path_, dump_.labelOf(index), pair_.samples().nameOf(sample), formatDecibels(departure.sqnrDb()));
    }
    PointOnDevice& sums = result_.points[index];
    sums.departure.merge(departure);
    ++sums.samples;
    if (!departure.departs()) ++sums.soundSamples;
    if (departure.departs() && sums.departingSamples.size() < kDepartingSamplesKept)
      sums.departingSamples.push_back(sample);
    if (!point.isLayer || truth.size() != seen.actual.size()) return;
    result_.asQuantized.layers[point.layer].add(truth, point.aligned(seen.expected, truth.shape()),
                                                point.aligned(seen.actual, truth.shape()), sample);
  }

  void addOutputs(std::int64_t sample, const Tensors& inputs, Execution& reference,
                  const std::vector<bool>& given, const HiddenPositions& hidden) {
    std::map<SlotId, Tensor> truths;
    bool complete = true;
    for (int index = 0; index < result_.outputs.size(); ++index) {
      const Output& output = pair_.matching().outputs[index];
      if (!pair_.measurable(output)) continue;
      const Tensor held = truths[output.taps.reference.slot] = reference.take(output.taps.reference.slot);
      const int point = points_.at(output.taps.quantized.slot);
      const int layer = layerShownBy(point);
      const bool lacking = result_.outputs[index].given && !given[point] && (layer == kNone || !given[layer]);
      complete = complete && !lacking;
      const AtOutput& values = atOutputs_.at(point);
      if (lacking || values.device.size() != held.size() || values.written.size() != held.size()) continue;
      const auto counted = [&](const Tensor& tensor) {
        return hidden.count() > 0 ? hidden.dropFrom(tensor) : pair_.withoutFiller(tensor, sample);
      };
      const auto shown = [&](const Tensor& tensor) { return counted(output.aligned(tensor, held.shape())); };
      addOutput(index, sample, counted(output.taps.reference.real(held)),
                {shown(values.written), shown(values.device)});
    }
    if (!complete) return;
    const auto judge = [&](Judge::Tallies& tallies, Tensor AtOutput::* which) {
      pair_.judge().add(tallies, sample, inputs, [&](Side side, SlotId slot) {
        return side == Side::Reference ? truths.at(slot) : atOutputs_.at(points_.at(slot)).*which;
      });
    };
    judge(result_.asQuantized.tasks, &AtOutput::device);
    judge(result_.writtenTasks, &AtOutput::written);
    result_.asQuantized.hiddenPositions += hidden.count();
  }

  void addOutput(int index, std::int64_t sample, const Tensor& truth, const AtOutput& values) {
    OutputOnDevice& sums = result_.outputs[index];
    ErrorSums own;
    own.add(truth, values.device, sample);
    sums.device.merge(own);
    sums.written.add(truth, values.written, sample);
    sums.againstFile.add(values.written, values.device, sample);
    if (!sums.given) return;
    OutputStatistics& statistics = result_.asQuantized.outputs[index];
    statistics.error.merge(own);
    SampleResult& result = result_.asQuantized.samples[sample];
    const bool isMain = pair_.judge().outputs().empty() || index == pair_.judge().outputs().front();
    if (isMain && own.figures().outcome != Outcome::ZeroReference) result.sqnrDb = own.figures().rank();
    if (!statistics.classScores) return;
    const Sided<std::int64_t> answer{topOf(truth.values<float>()), topOf(values.device.values<float>())};
    ++statistics.answers;
    statistics.agreements += answer.reference == answer.quantized && answer.reference >= 0 ? 1 : 0;
    if (isMain) result.answer = answer;
    if (result.label < 0) return;
    ++statistics.labelled;
    for (const Side side : kSides) statistics.correct[side] += answer[side] == result.label ? 1 : 0;
  }

  const PreparedPair& pair_;
  const DevicePoints& points_;
  PlacedDump& dump_;
  const Path& path_;
  Follower follower_;
  Program referenceProgram_;
  std::map<int, AtOutput> atOutputs_;  ///< By point, on the sample at hand.
  DeviceMeasurements result_;
};

}  // namespace

DeviceMeasurements measureDevice(const PreparedPair& pair, const DevicePoints& points, PlacedDump& dump,
                                 const Path& path, Progress& progress) {
  progress.begin(tr("Following the device on {} samples", dump.samples().size()), std::ssize(dump.samples()));
  DevicePass pass(pair, points, dump, path);
  for (const std::int64_t sample : dump.samples()) {
    pass.add(sample);
    progress.advance();
  }
  return pass.finish();
}

}  // namespace ql
