// segments: a class for each pixel.

#include <algorithm>
#include <cmath>

#include "core/analysis/tasks/scores.h"
#include "core/base/text.h"
#include "core/formats/samples/free_dimensions.h"

namespace ql {
namespace {

constexpr double kKeptIou = 0.9;
constexpr double kLostIou = 0.6;
/// A class that the reference finds in fewer pixels is speckle, whose IoU any noise halves.
constexpr double kFewestPixels = 32;
constexpr double kFewestPixelShare = 2e-4;
constexpr double kEnoughPictures = 4;
constexpr std::int64_t kMostClasses = 512;
constexpr std::int64_t kSmallestSide = 8;
/// Segments are regions, and a map of features is not: the share of pixels whose neighbour has their class.
constexpr double kCoherence = 0.85;
/// The squared error of a class's probabilities, against their squares, at about kKeptIou.
constexpr double kKeptSoftError = 0.02;

/// How the classes lie in an output.
struct Mask {
  int axis = kNone;  ///< kNone where each value is a class number or, with one channel, one class's score.
  bool numbers = false;
  float threshold = 0;  ///< Of that one score.
};

class SegmentsTask : public Task {
 public:
  SegmentsTask(const OutputClue& output, Mask mask) : reading_(output), mask_(mask) {}

  /// Calls `visit(class, probability of each class)` for each pixel in turn.
  template <class Visit>
  void forEachPixel(const Sided<Tensor>& maps, const Visit& visit) const {
    const Shape& shape = maps.reference.shape();
    const std::int64_t classes = mask_.axis == kNone ? 1 : shape[mask_.axis];
    const std::int64_t inner = mask_.axis == kNone ? 1 : productOf(shape, mask_.axis + 1, shape.size());
    const Sided<const float*> values{maps.reference.values<float>().data(),
                                     maps.quantized.values<float>().data()};
    Sided<std::vector<float>> scores{std::vector<float>(classes), std::vector<float>(classes)};
    for (std::int64_t pixel = 0; pixel * classes < maps.reference.size(); ++pixel) {
      Sided<std::int64_t> top;
      for (const Side side : kSides) {
        const float* first = values[side] + pixel / inner * inner * classes + pixel % inner;
        for (std::int64_t index = 0; index < classes; ++index) scores[side][index] = first[index * inner];
        top[side] = classOf(scores[side]);
      }
      visit(top, scores);
    }
  }

  void add(TaskTally& tally, const TaskSample& sample) const override {
    tally[kPictures] += 1;
    forEachPixel({sample.outputs.reference[0], sample.outputs.quantized[0]},
                 [&](Sided<std::int64_t> top, const Sided<std::vector<float>>& scores) {
                   tally[kPixels] += 1;
                   if (top.reference < 0) return;
                   tally[slotOf(top.reference, kInReference)] += 1;
                   if (top.quantized >= 0) tally[slotOf(top.quantized, kInQuantized)] += 1;
                   if (top.reference == top.quantized) tally[slotOf(top.reference, kInBoth)] += 1;
                   const double error = mask_.numbers ? (top.reference != top.quantized ? 1 : 0)
                                                      : probabilityOf(top.reference, scores.quantized) -
                                                            probabilityOf(top.reference, scores.reference);
                   tally[slotOf(top.reference, kSoftError)] += std::isfinite(error) ? error * error : 1;
                 });
  }

  TaskResult conclude(const TaskTally& tally) const override {
    const double pixels = tally.at(kPixels);
    double classes = 0;
    double ious = 0;
    double agreed = 0;
    double softError = 0;
    std::pair<double, double> worst{HUGE_VAL, 0};
    for (std::int64_t each = 0; slotOf(each, 0) < tally.sums.size(); ++each) {
      const double both = tally.at(slotOf(each, kInBoth));
      const double wanted = tally.at(slotOf(each, kInReference));
      const double either = wanted + tally.at(slotOf(each, kInQuantized)) - both;
      agreed += both;
      if (either < std::max(std::min(kFewestPixels, pixels / 2), kFewestPixelShare * pixels)) continue;
      classes += 1;
      ious += both / either;
      softError += wanted > 0 ? tally.at(slotOf(each, kSoftError)) / wanted : 0;
      worst = std::min(worst, {both / either, static_cast<double>(each)});
    }
    if (classes == 0) return {};
    const double iou = ious / classes;
    TaskResult result{
        .answers = iou < kLostIou ? Answers::Lost : Answers::Degraded,
        .enough = tally.at(kPictures) >= kEnoughPictures || iou < kLostIou,
        .sentence = tr("the segments have a mean IoU of {:.2f} with the reference's", iou),
        .agreement = iou,
        .figures = {{"pixel_agreement", agreed / pixels},
                    {"worst_class_iou", worst.first},
                    {"worst_class", worst.second},
                    {"count", classes}},
        .loss = (softError / classes / kKeptSoftError + std::pow((1 - iou) / (1 - kKeptIou), 2)) / 2};
    if (worst.first < std::min(iou, kKeptIou))
      result.sentence = tr("{}, and {:.2f} in class {:.0f}", result.sentence, worst.first, worst.second);
    if (iou >= kKeptIou) result.answers = Answers::Kept;
    return result;
  }

  void portray(const TaskSample& sample, const TaskTally& tally, Portrait& portrait) const override {
    Shape sides = sample.outputs.reference[0].shape();
    if (mask_.axis != kNone) sides.erase(sides.begin() + mask_.axis);
    std::erase(sides, 1);
    if (sides.size() < 2) return Task::portray(sample, tally, portrait);
    const std::int64_t height = sides[sides.size() - 2];
    const std::int64_t width = sides.back();
    const std::int64_t step = (std::max(height, width) - 1) / kLongestPortraitSide + 1;
    const Shape shown{(height - 1) / step + 1, (width - 1) / step + 1};
    for (const Side side : kSides) portrait.masks[side] = Tensor::zeros(DType::Int32, shown);
    std::int64_t pixel = 0;
    forEachPixel({sample.outputs.reference[0], sample.outputs.quantized[0]}, [&](Sided<std::int64_t> top,
                                                                                 const auto& /*scores*/) {
      const std::int64_t row = pixel / width;
      const std::int64_t column = pixel++ % width;
      if (row >= height || row % step != 0 || column % step != 0) return;
      for (const Side side : kSides)
        portrait.masks[side].mutableValues<std::int32_t>()[row / step * shown[1] + column / step] =
            static_cast<std::int32_t>(top[side]);
    });
  }

 private:
  enum : std::uint8_t { kPictures, kPixels, kFirstClass };
  enum : std::uint8_t { kInReference, kInQuantized, kInBoth, kSoftError };

  static std::size_t slotOf(std::int64_t each, int sum) {
    return static_cast<int>(kFirstClass) + each * 4 + sum;
  }

  std::int64_t classOf(const std::vector<float>& scores) const {
    if (mask_.axis != kNone) return topOf(scores);
    if (mask_.numbers)
      return scores[0] >= 0 && scores[0] < kMostClasses ? static_cast<std::int64_t>(scores[0]) : -1;
    return std::isnan(scores[0]) ? -1 : (scores[0] > mask_.threshold ? 1 : 0);
  }

  double probabilityOf(std::int64_t each, const std::vector<float>& scores) const {
    if (mask_.axis == kNone) return mask_.threshold > 0 ? scores[0] : 1 / (1 + std::exp(-scores[0]));
    if (reading_.probabilities) return scores[each];
    double sum = 0;
    for (const float score : scores) sum += std::exp(score - scores[each]);
    return 1 / sum;
  }

  ScoreReading reading_;
  Mask mask_;
};

std::optional<Mask> maskIn(const OutputClue& output) {
  const Shape& shape = output.values.shape();
  if (shape.size() < 3 ||
      std::ranges::count_if(shape, [](std::int64_t length) { return length >= kSmallestSide; }) < 2)
    return std::nullopt;
  if (output.whole) return Mask{.numbers = true};
  if (shape.size() == 3 || shape[output.channelAxis] == 1)
    return Mask{.threshold = output.madeBy({"Sigmoid"}) ? 0.5F : 0};
  return shape[output.channelAxis] <= kMostClasses ? std::optional(Mask{output.channelAxis}) : std::nullopt;
}

bool hasRegions(const SegmentsTask& task, const Tensor& map) {
  double pixels = 0;
  double likeTheLast = 0;
  std::int64_t last = -1;
  task.forEachPixel({map, map}, [&](Sided<std::int64_t> top, const auto& /*scores*/) {
    pixels += 1;
    likeTheLast += std::exchange(last, top.reference) == top.reference ? 1 : 0;
  });
  return likeTheLast >= kCoherence * pixels;
}

}  // namespace

std::unique_ptr<Task> recogniseSegments(const TaskClues& clues) {
  const OutputClue& output = clues.outputs.front();
  const std::optional<Mask> mask = maskIn(output);
  if (!mask) return nullptr;
  auto task = std::make_unique<SegmentsTask>(output, *mask);
  task->outputs = {output.index};
  task->reason = tr("it has a class for each pixel, in regions");
  if (clues.insisted) return task;
  const bool named = mentions(output.name, "seg") || mentions(output.name, "mask");
  // Three channels may be colours, and one may be depth. Those need more than their shape to speak for them.
  const bool mayBePicture =
      mask->axis == kNone || (output.values.dim(mask->axis) == 3 && !mentions(output.name, "logit"));
  const bool classifies = output.madeBy({"Softmax", "LogSoftmax", "ArgMax"}) ||
                          (mask->axis == kNone && output.madeBy({"Sigmoid"}) && output.values.rank() == 4);
  const bool scores = !mayBePicture && !output.clamped &&
                      output.madeBy({"Conv", "ConvTranspose", "Resize"}) && !mentions(output.name, "feat") &&
                      !mentions(output.name, "heat");
  return !clues.tokens && (named || classifies || scores) && hasRegions(*task, output.values)
             ? std::move(task)
             : nullptr;
}

}  // namespace ql
