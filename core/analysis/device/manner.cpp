#include "core/analysis/device/manner.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/device/readings.h"

namespace ql {
namespace {

/// A manner fits if it leaves no more than this part of the noise.
constexpr double kUnexplainedPart = 0.15;
constexpr double kFewestValuesToFit = 8;

struct LineFit {
  double count = 0;
  double xs = 0;
  double ys = 0;
  double xSquares = 0;
  double products = 0;

  void add(double x, double y) {
    count += 1;
    xs += x;
    ys += y;
    xSquares += x * x;
    products += x * y;
  }
  bool usable() const { return count >= kFewestValuesToFit && count * xSquares > xs * xs; }
  double slope() const { return usable() ? (count * products - xs * ys) / (count * xSquares - xs * xs) : 1; }
  double offset() const { return usable() ? (ys - slope() * xs) / count : 0; }
};

class MannerSearch {
 public:
  explicit MannerSearch(const DepartedTensor& tensor)
      : tensor_(tensor),
        shape_(tensor.expected.shape()),
        expected_(tensor.expected.values<float>()),
        actual_(tensor.actual.values<float>()),
        expectedRange_(std::ranges::minmax(expected_)),
        actualRange_(std::ranges::minmax(actual_)),
        noise_(noiseLeftBy([&](std::size_t at) { return expected_[at]; })) {
    for (int axis = 1; tensor.channelAxis >= 0 && axis < shape_.size(); ++axis) {
      if (axis != tensor.channelAxis && shape_[axis] >= 3) spatialAxes_.push_back(axis);
    }
    if (tensor.channelAxis >= 0) {
      channels_ = shape_[tensor.channelAxis];
      channelStride_ = stridesOf(shape_)[tensor.channelAxis];
    }
  }

  Manner find() const {
    for (const auto test :
         {&MannerSearch::breakdown, &MannerSearch::rounding, &MannerSearch::saturation,
          &MannerSearch::wrapping, &MannerSearch::padding, &MannerSearch::scaling, &MannerSearch::layout}) {
      if (Manner manner = (this->*test)(); !manner.sentence.empty()) return manner;
    }
    return {};
  }

  /// Each channel has its usual level whatever the input, so that is taken away first.
  bool related() const {
    const bool byChannel = std::ssize(expected_) >= 8 * channels_;
    std::vector<LineFit> means(byChannel ? channels_ : 1);
    for (std::size_t at = 0; at < expected_.size(); ++at)
      means[byChannel ? channelOf(at) : 0].add(expected_[at], actual_[at]);
    double products = 0;
    Sided<double> squares;
    for (std::size_t at = 0; at < expected_.size(); ++at) {
      const LineFit& mean = means[byChannel ? channelOf(at) : 0];
      const double x = expected_[at] - mean.xs / mean.count;
      const double y = actual_[at] - mean.ys / mean.count;
      products += x * y;
      squares = {squares.reference + x * x, squares.quantized + y * y};
    }
    const double likeness = products / std::sqrt(squares.reference * squares.quantized);
    return likeness > std::clamp(2.5 / std::sqrt(static_cast<double>(expected_.size())), 0.3, 0.9);
  }

 private:
  std::size_t channelOf(std::size_t at) const { return at / channelStride_ % channels_; }

  double noiseLeftBy(const std::function<double(std::size_t)>& predicted) const {
    double noise = 0;
    for (std::size_t at = 0; at < actual_.size(); ++at) noise += std::pow(actual_[at] - predicted(at), 2);
    return noise;
  }
  bool isExplainedBy(const std::function<double(std::size_t)>& predicted) const {
    return noiseLeftBy(predicted) <= kUnexplainedPart * noise_;
  }
  double clamped(double value) const { return std::clamp<double>(value, actualRange_.min, actualRange_.max); }

  Manner breakdown() const {
    if (std::ranges::any_of(actual_, [](float value) { return !std::isfinite(value); }))
      return {.sentence = tr("The device gives NaN or infinity."),
              .advice = tr("If it computes this operator in float16, keep it in float32.")};
    if (actualRange_.min != actualRange_.max || actual_.size() < 2) return {};
    return {
        .sentence = tr("All its values on the device are {:.4g}.", actualRange_.min),
        .advice =
            tr("Check that the device ran this operator, and that the dump reads the buffer that it wrote.")};
  }

  Manner rounding() const {
    double changed = 0;
    double down = 0;
    double inwards = 0;
    for (std::size_t at = 0; at < actual_.size(); ++at) {
      const double error = actual_[at] - expected_[at];
      if (std::abs(error) > 1.5 * tensor_.step) return {};
      if (std::abs(error) <= tensor_.step / 2) continue;
      changed += 1;
      down += error < 0 ? 1 : 0;
      inwards += error * expected_[at] < 0 ? 1 : 0;
    }
    constexpr double kNearlyAll = 0.95;
    std::string sentence =
        tr("It has another rounding rule, or a coarser multiplier: no code is off by more than one.");
    if (down <= (1 - kNearlyAll) * changed)
      sentence = tr("It has another rounding rule: it rounds up, not to the nearest code.");
    if (inwards >= kNearlyAll * changed)
      sentence = tr("It has another rounding rule: it truncates towards zero.");
    if (down >= kNearlyAll * changed)
      sentence = tr("It has another rounding rule: it truncates, and so rounds down.");
    return {
        .sentence = sentence,
        .advice =
            tr("Set the device to round to the nearest code. If it cannot, train or calibrate with its rule, "
               "or add half a step to the bias.")};
  }

  Manner saturation() const {
    if (!isExplainedBy([&](std::size_t at) { return clamped(expected_[at]); })) return {};
    return {
        .saturates = true,
        .sentence = tr(
            "It saturates: its values stop at {:.4g} and {:.4g}, where they should go from {:.4g} to {:.4g}.",
            actualRange_.min, actualRange_.max, expectedRange_.min, expectedRange_.max),
        .advice = tr("Widen the range that the device has for this tensor, and check which activation it "
                     "fuses here.")};
  }

  Manner wrapping() const {
    const double turn = 256 * tensor_.step;
    const auto wrapped = [&](std::size_t at) {
      return expected_[at] + turn * std::round((actual_[at] - expected_[at]) / turn);
    };
    const auto atBound = [&](std::size_t at) {
      return expected_[at] == expectedRange_.max || expected_[at] == expectedRange_.min;
    };
    // What should have saturated may land anywhere, but only far from the bound.
    const auto overflowed = [&](std::size_t at) {
      return atBound(at) && std::abs(actual_[at] - expected_[at]) > turn / 2 ? actual_[at] : expected_[at];
    };
    const bool fits = turn > 0 && (isExplainedBy(overflowed) || noiseLeftBy(wrapped) < noise_ / 1000);
    if (!fits) return {};
    return {
        .sentence = tr("It does not saturate: codes past the end of the range wrap round."),
        .advice = tr("Turn saturation on for this operator, or widen its range until no value leaves it.")};
  }

  bool isInside(std::size_t at) const {
    auto rest = static_cast<std::int64_t>(at);
    for (int axis = static_cast<int>(shape_.size()) - 1; axis > 0; rest /= shape_[axis--]) {
      const std::int64_t place = rest % shape_[axis];
      if ((place == 0 || place == shape_[axis] - 1) && std::ranges::count(spatialAxes_, axis) > 0)
        return false;
    }
    return true;
  }

  double noiseInside(std::span<const float> predicted) const {
    return noiseLeftBy([&](std::size_t at) { return isInside(at) ? predicted[at] : actual_[at]; });
  }

  Manner padding() const {
    if (spatialAxes_.empty()) return {};
    const std::string advice =
        tr("Compare how the converter sets this operator's padding. An explicit Pad before "
           "an operator that does not pad leaves it no choice.");
    double inside = 0;
    for (std::size_t at = 0; at < actual_.size(); ++at) inside += isInside(at) ? 1 : 0;
    const double plain = noiseInside(expected_);
    if (inside >= kFewestValuesToFit && plain / inside <= noise_ / static_cast<double>(actual_.size()) / 50)
      return {.sentence = tr("Only the edges differ, so it treats the padding otherwise."), .advice = advice};
    std::vector<std::vector<int>> choices{spatialAxes_};
    for (const int axis : spatialAxes_.size() > 1 ? spatialAxes_ : std::vector<int>())
      choices.push_back({axis});
    for (const std::vector<int>& axes : choices) {
      for (const int by : {-1, 1}) {
        Ints shifts(shape_.size());
        for (const int axis : axes) shifts[axis] = by;
        const Tensor moved = tensor_.recomputed(shifts);
        if (moved && moved.shape() == shape_ &&
            noiseInside(moved.values<float>()) <= kUnexplainedPart * plain)
          return {
              .sentence = tr(
                  "Its padding lies on the other side: with the input moved by one position, the two agree."),
              .advice = advice};
      }
    }
    return {};
  }

  Manner scaling() const {
    LineFit whole;
    std::vector<LineFit> byChannel(channels_);
    for (std::size_t at = 0; at < actual_.size(); ++at) {
      const bool free = actual_[at] > actualRange_.min && actual_[at] < actualRange_.max &&
                        expected_[at] > expectedRange_.min && expected_[at] < expectedRange_.max;
      if (!free) continue;
      whole.add(expected_[at], actual_[at]);
      byChannel[channelOf(at)].add(expected_[at], actual_[at]);
    }
    // What the file clamps may lie anywhere beyond, so it says nothing.
    const auto along = [&](const LineFit& line, std::size_t at) {
      const bool atTop = expected_[at] == expectedRange_.max && line.slope() < 1;
      return atTop ? actual_[at] : clamped(line.slope() * expected_[at] + line.offset());
    };
    if (whole.slope() > 0 && isExplainedBy([&](std::size_t at) { return along(whole, at); })) {
      if (std::abs(whole.slope() - 1) * (expectedRange_.max - expectedRange_.min) < std::abs(whole.offset()))
        return {.sentence = tr("Its values are off by a constant {:.4g}.", whole.offset()),
                .advice = tr("Check the zero point and the bias that the device has for this layer.")};
      return {
          .sentence = tr("It has another scale: its values are {:.3g} times the right ones.", whole.slope()),
          .advice = tr("Check the scale, multiplier or shift that the compiler gave this layer.")};
    }
    const bool enough = std::ssize(actual_) >= 2 * kFewestValuesToFit * channels_;
    if (!enough || !isExplainedBy([&](std::size_t at) { return along(byChannel[channelOf(at)], at); }))
      return {};
    return {
        .sentence = tr("Each channel has a scale or an offset of its own."),
        .advice = tr("Check that the device takes a scale for each channel, and how it scales the bias.")};
  }

  Manner layout() const {
    // Samples in another order are no layout.
    const Shape rows{tensor_.samples, tensor_.expected.size() / tensor_.samples};
    if (!isRearranged(tensor_.expected.reshaped(rows).row(0), tensor_.actual.reshaped(rows).row(0),
                      tensor_.step))
      return {};
    return {.sentence = tr("It has another layout: the values are right, but in another order."),
            .advice = tr("Check whether the device writes this tensor channels first or last, and what its "
                         "reader expects.")};
  }

  const DepartedTensor& tensor_;
  Shape shape_;
  std::span<const float> expected_;
  std::span<const float> actual_;
  std::ranges::minmax_result<float> expectedRange_;
  std::ranges::minmax_result<float> actualRange_;
  double noise_;
  std::vector<int> spatialAxes_;
  std::int64_t channels_ = 1;
  std::int64_t channelStride_ = 1;
};

}  // namespace

Manner mannerOf(const DepartedTensor& tensor) { return MannerSearch(tensor).find(); }

bool stemFromSameInputs(const DepartedTensor& tensor) { return MannerSearch(tensor).related(); }

}  // namespace ql
