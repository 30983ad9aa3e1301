#include "core/stats/layer_statistics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/crew.h"
#include "core/base/simd.h"

namespace ql {
namespace {

/// Small enough to stay in the first-level cache between two loops.
constexpr std::int64_t kChunk = 4096;
constexpr int kCountedBits = 16;
constexpr std::int64_t kDifferencesAtOnce = 1 << 16;

QL_VECTORIZED std::int32_t countOutside(const float* values, std::int32_t count, float lowest,
                                        float highest) {
  std::int32_t outside = 0;
#pragma omp simd reduction(+ : outside)
  for (std::int32_t i = 0; i < count; ++i)
    outside += (values[i] < lowest ? 1 : 0) + (values[i] > highest ? 1 : 0);
  return outside;
}

QL_VECTORIZED void findLevels(const float* values, std::int32_t count, float lowest, float scale, float last,
                              std::int32_t* levels) {
  const float perUnit = 1 / scale;
  for (std::int32_t i = 0; i < count; ++i) {
    float level = (values[i] - lowest) * perUnit + 0.5F;
    level = level > 0 ? level : 0;
    levels[i] = static_cast<std::int32_t>(level < last ? level : last);
  }
}

/// Equal codes in a row, such as a Relu's zeros, would wait on one counter, so 8-bit codes take turns at
/// eight.
void countLevels(std::span<const std::int32_t> levels, Counts& counts) {
  constexpr std::size_t kFewLevels = 256;
  constexpr std::size_t kCounters = 8;
  if (counts.size() > kFewLevels || levels.size() < kChunk) {
    for (const std::int32_t level : levels) counts.add(level, 1);
    return;
  }
  std::array<std::array<std::int32_t, kFewLevels>, kCounters> seen{};
  for (std::size_t i = 0; i < kChunk; i += kCounters) {
#pragma GCC unroll 8
    for (std::size_t turn = 0; turn < kCounters; ++turn) ++seen[turn][levels[i + turn]];
  }
  for (const auto& counter : std::span(seen).subspan(1)) {
    for (std::size_t level = 0; level < kFewLevels; ++level) seen[0][level] += counter[level];
  }
  for (std::size_t level = 0; level < counts.size(); ++level) counts.add(level, seen[0][level]);
}

QL_VECTORIZED void subtract(const float* first, const float* second, std::int64_t count, float* difference) {
  for (std::int64_t i = 0; i < count; ++i) difference[i] = first[i] - second[i];
}

double decibelsIfAny(const RowSums& sums) {
  return sums.signal > 0 ? decibelsOf(sums.signal, sums.noise) : kUndefined;
}

}  // namespace

LayerStatistics::LayerStatistics(int channelAxis, const std::optional<Quantization>& quantization)
    : accumulated_(channelAxis), own_(channelAxis) {
  if (!quantization || !quantization->perTensor() || !std::isnormal(quantization->scale.item())) return;
  scale_ = static_cast<float>(std::abs(quantization->scale.item()));
  std::tie(lowest_, highest_) = quantization->range();
  const Grid& grid = quantization->grid;
  if (!isFloat(grid.codeType) && grid.bits() <= kCountedBits)
    codeCounts_ = Counts(static_cast<std::size_t>(grid.highest - grid.lowest) + 1);
}

void LayerStatistics::add(const Tensor& reference, const Tensor& own, const Tensor& quantized,
                          std::int64_t sample) {
  ++samples_;
  const auto addPart = [&](std::int64_t part) {
    if (part == 0) {
      const std::optional<Extremes> extremes = accumulated_.add(reference, quantized, sample);
      reference_.add(reference.values<float>(),
                     extremes ? *extremes : finiteExtremesOf(reference.values<float>()));
    } else if (part == 1) {
      addErrors(reference, quantized);
    } else {
      own_.add(own, quantized, sample);
      addLevels(own, quantized);
    }
  };
  constexpr std::int64_t kParts = 3;
  forEachStretch(kParts, reference.size(), [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t part = first; part < end; ++part) addPart(part);
  });
}

void LayerStatistics::addErrors(const Tensor& reference, const Tensor& quantized) {
  std::vector<float> differences(std::min(kDifferencesAtOnce, reference.size()));
  for (std::int64_t start = 0; start < reference.size(); start += kDifferencesAtOnce) {
    const std::int64_t count = std::min(kDifferencesAtOnce, reference.size() - start);
    subtract(quantized.values<float>().data() + start, reference.values<float>().data() + start, count,
             differences.data());
    errors_.add(std::span(differences).first(count));
  }
}

void LayerStatistics::addLevels(const Tensor& own, const Tensor& quantized) {
  const auto values = quantized.values<float>();
  if (codeCounts_.empty()) quantizedValues_.add(values);
  if (scale_ == 0) return;

  count_ += own.size();
  std::array<std::int32_t, kChunk> levels;
  for (std::int64_t start = 0; start < own.size(); start += kChunk) {
    const auto count = static_cast<std::int32_t>(std::min(kChunk, own.size() - start));
    saturated_ +=
        countOutside(own.values<float>().data() + start, count, lowest_ - scale_ / 2, highest_ + scale_ / 2);
    if (codeCounts_.empty()) continue;
    findLevels(values.data() + start, count, lowest_, scale_, static_cast<float>(codeCounts_.size() - 1),
               levels.data());
    countLevels(std::span(levels).first(count), codeCounts_);
  }
}

void LayerStatistics::addScored(const Tensor& reference, const Tensor& own, const Tensor& quantized,
                                std::int64_t first) {
  const auto from = [first](const Tensor& tensor) { return tensor.values<float>().data() + first; };
  scored_.add(sumsOfRow(from(reference), from(quantized), nullptr, quantized.size() - first));
  scoredOwn_.add(sumsOfRow(from(own), from(quantized), nullptr, quantized.size() - first));
}

double LayerStatistics::scoredSqnrDb() const { return decibelsIfAny(scored_); }
double LayerStatistics::scoredOwnSqnrDb() const { return decibelsIfAny(scoredOwn_); }

void LayerStatistics::merge(const LayerStatistics& other) {
  samples_ += other.samples_;
  accumulated_.merge(other.accumulated_);
  own_.merge(other.own_);
  scored_.add(other.scored_);
  scoredOwn_.add(other.scoredOwn_);
  errors_.merge(other.errors_);
  reference_.merge(other.reference_);
  quantizedValues_.merge(other.quantizedValues_);
  for (std::size_t level = 0; level < codeCounts_.size(); ++level)
    codeCounts_.add(level, other.codeCounts_[level]);
  saturated_ += other.saturated_;
  count_ += other.count_;
}

ReferenceValues LayerStatistics::takeReference() && {
  LayerStatistics spent = std::move(*this);
  const ErrorSums::Channels& channels = spent.accumulated_.channels();
  std::vector<float>& largest = spent.reference_.largestOfChannels;
  largest.resize(channels.lowest.size());
  std::ranges::transform(channels.lowest, channels.highest, largest.begin(),
                         [](float lowest, float highest) { return std::max(-lowest, highest); });
  spent.reference_.squaresOfChannels = channels.signal;
  return std::move(spent.reference_);
}

Histogram LayerStatistics::quantizedValues() const {
  Histogram histogram = quantizedValues_;
  const double zeroLevel = -static_cast<double>(lowest_) / scale_;
  // Counting from zero's own level keeps it exactly zero, and so in the right bin.
  const double origin = std::abs(zeroLevel - std::rint(zeroLevel)) < 0.01 ? std::rint(zeroLevel) : zeroLevel;
  const std::vector<std::uint32_t> used = codeCounts_.filled();
  // From both ends inwards, so that the bins are laid out once and not for each level.
  for (std::size_t turn = 0; turn < used.size(); ++turn) {
    const std::size_t level = used[turn % 2 == 0 ? turn / 2 : used.size() - 1 - turn / 2];
    histogram.add(static_cast<float>((static_cast<double>(level) - origin) * scale_), codeCounts_[level]);
  }
  return histogram;
}

double LayerStatistics::saturatedShare() const {
  return count_ == 0 ? kUndefined : static_cast<double>(saturated_) / static_cast<double>(count_);
}

std::int64_t LayerStatistics::levelsUsed() const { return std::ssize(codeCounts_.filled()); }

}  // namespace ql
