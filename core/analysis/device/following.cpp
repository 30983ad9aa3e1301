#include "core/analysis/device/following.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/kernels/rounding/quantize.h"
#include "core/stats/error_sums.h"
#include "core/stats/extremes.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Sound kernels differ in a few codes of a hundred. Later layers spread them until the two runs round
/// independently.
constexpr double kShakenShare = 0.05;
/// Another rule for ties changes a quarter of the codes at most, and truncating changes half.
constexpr double kSoundShare = 0.3;
/// Flips that a small tensor may have by chance.
constexpr double kChanceFlips = 3;
constexpr double kShakenMargin = 4;

Slots slotsOfPoints(const DevicePoints& points) {
  Slots slots;
  for (const DevicePoint& point : points) slots.push_back(point.slot());
  return slots;
}

/// A clamp's zeros stay, as they do on any device.
Tensor withFlips(const Tensor& values, double step, double share, std::minstd_rand& random) {
  Tensor flipped = values.clone();
  const auto [lowest, highest] = finiteExtremesOf(values.values<float>());
  for (float& value : flipped.mutableValues<float>()) {
    const double chance = static_cast<double>(random()) / std::minstd_rand::max();
    if (chance < share && value > lowest && value < highest)
      value += static_cast<float>(chance < share / 2 ? step : -step);
  }
  return flipped;
}

/// With noise of that power, relative to the signal.
Tensor withJitter(const Tensor& values, double noise, std::minstd_rand& random) {
  Tensor jittered = values.clone();
  const double size = std::sqrt(3 * noise);
  for (float& value : jittered.mutableValues<float>())
    value *=
        static_cast<float>(1 + size * (2.0 * static_cast<double>(random()) / std::minstd_rand::max() - 1));
  return jittered;
}

bool liesOffGrid(const FollowedPoint& seen, double step) {
  return !std::ranges::equal(
      seen.given.values<float>(), seen.actual.values<float>(),
      [&](float given, float rounded) { return std::abs(given - rounded) <= step / 8; });
}

void feedPoint(Execution& execution, const DevicePoint& point, const Tensor& values, DType type) {
  const std::optional<Quantization>& codes = point.taps.quantized.codes;
  execution.feed(point.slot(), codes ? quantize(values, *codes) : cast(values, type));
  if (point.codes != kNone) execution.feed(point.codes, quantize(values, *point.grid));
}

}  // namespace

void Departure::add(const DevicePoint& point, const FollowedPoint& seen, const HiddenPositions& hidden) {
  // Where data decides a shape, a flipped code may change it, and nothing can be said.
  if (!seen.given || seen.shaken.shape() != seen.expected.shape()) return;
  const std::array tensors{hidden.dropFrom(seen.expected), hidden.dropFrom(seen.actual),
                           hidden.dropFrom(seen.shaken), hidden.dropFrom(seen.given)};
  const std::span<const float> expected = tensors[0].values<float>();
  const std::span<const float> actual = tensors[1].values<float>();
  const std::span<const float> shaken = tensors[2].values<float>();
  const std::span<const float> given = tensors[3].values<float>();
  const auto [lowest, highest] = finiteExtremesOf(expected);
  double signal = 0;
  double unclamped = 0;
  double largest = 0;
  double largestShaken = 0;
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const double value = expected[at];
    if (!std::isfinite(value)) continue;
    nonFinite_ += std::isfinite(given[at]) ? 0 : 1;
    const double error = std::isfinite(given[at]) ? actual[at] - value : 0;
    const double shake = std::isfinite(shaken[at]) ? shaken[at] - value : 0;
    signal += value * value;
    noise_ += error * error;
    shakenNoise_ += shake * shake;
    unclamped += value > lowest && value < highest ? 1 : 0;
    changed_ += std::abs(error) > point.step / 2 ? 1 : 0;
    largest = std::max(largest, std::abs(error));
    largestShaken = std::max(largestShaken, std::abs(shake));
  }
  count_ += static_cast<double>(expected.size());
  signal_ += signal;
  step_ = point.step;
  largest_ = std::max(largest_, largest);
  allowed_ += std::max(point.slack * signal, kSoundShare * unclamped * step_ * step_);
  // An overflow in a few places is lost in the sums of a large tensor. Where few values are free to move,
  // as in a softmax, one shaking says too little of how far they may.
  constexpr double kManyValues = 256;
  constexpr double kSteps = 3.5;
  constexpr double kPartOfRange = 0.02;
  const double far =
      std::max(kSteps * step_, kPartOfRange * (highest - lowest)) + 2 * kShakenMargin * largestShaken;
  if (step_ > 0 && unclamped >= kManyValues && largest > far) ++outliers_;
}

void Departure::merge(const Departure& other) {
  count_ += other.count_;
  signal_ += other.signal_;
  noise_ += other.noise_;
  shakenNoise_ += other.shakenNoise_;
  allowed_ += other.allowed_;
  changed_ += other.changed_;
  outliers_ += other.outliers_;
  nonFinite_ += other.nonFinite_;
  step_ = std::max(step_, other.step_);
  largest_ = std::max(largest_, other.largest_);
}

double Departure::explained() const {
  // Few values say little of how large the shaken noise usually is.
  constexpr double kFewValues = 10;
  return kShakenMargin * (1 + kFewValues / count_) * shakenNoise_ + allowed_ + kChanceFlips * step_ * step_;
}

bool Departure::departs() const {
  return measured() && (nonFinite_ > 0 || outliers_ > 0 || noise_ > explained());
}

double Departure::sqnrDb() const {
  if (!measured()) return kUndefined;
  return nonFinite_ > 0 ? -HUGE_VAL : decibelsOf(signal_, noise_);
}

double Departure::explainedDb() const { return decibelsOf(signal_, explained()); }

Follower::Follower(const PreparedPair& pair, const DevicePoints& points)
    : points_(points), program_(pair.plan(Side::Quantized), Form::Written, slotsOfPoints(points)) {}

void Follower::follow(const Tensors& inputs, const Source& source,
                      const std::function<Next(int, const FollowedPoint&)>& visit) const {
  Execution plain(program_);
  Execution shaken(program_);
  plain.feedInputs(inputs);
  shaken.feedInputs(inputs);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same files give the same findings
  for (int index = 0; index < points_.size(); ++index) {
    const DevicePoint& point = points_[index];
    const Tensor held = plain.take(point.slot());
    FollowedPoint seen{.expected = point.taps.quantized.real(held),
                       .shaken = point.taps.quantized.real(shaken.take(point.slot())),
                       .given = source(index, held.shape())};
    seen.actual = seen.given && point.grid ? fakeQuantize(seen.given, *point.grid) : seen.given;
    const Next next = visit(index, seen);
    if (next == Next::Stop) return;
    if (point.isWhole) continue;
    const bool known = seen.given && next == Next::TakeOver;
    if (known) feedPoint(plain, point, seen.actual, held.type());
    Tensor values = known ? seen.actual : seen.shaken;
    if (point.step > 0) {
      // Values between the codes were dumped before their rounding, or the device has a grid of its own.
      if (!known || liesOffGrid(seen, point.step))
        values = withFlips(values, point.step, known ? kSoundShare : kShakenShare, random);
      if (!known && point.slack > kFloatNoise)
        values = withJitter(values, point.slack / kShakenMargin, random);
    } else if (point.isLayer) {
      values = withJitter(values, (known ? kFloatNoise : point.slack) / kShakenMargin, random);
    }
    if (known || point.isLayer) feedPoint(shaken, point, values, held.type());
  }
}

}  // namespace ql
