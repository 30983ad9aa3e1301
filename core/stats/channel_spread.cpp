#include "core/stats/channel_spread.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/error.h"

namespace ql {
namespace {

/// What is left of a float's bits is its exponent and two more: the quarter of an octave that it lies in.
constexpr int kQuarterShift = 21;
constexpr int kQuartersAboveTypical = 16;
constexpr std::uint32_t kMagnitudeBits = 0x7fffffff;
constexpr std::uint32_t kInfinityBits = 0x7f800000;

}  // namespace

ChannelSpread::ChannelSpread(int axis, std::int64_t channels, float typicalLargest)
    : axis_(axis), channels_(axis < 0 ? 1 : channels) {
  const float typical = typicalLargest > 0 ? std::clamp(typicalLargest, 1e-20F, 1e30F) : 1.0F;
  firstQuarter_ = static_cast<int>(std::bit_cast<std::uint32_t>(typical) >> kQuarterShift) +
                  kQuartersAboveTypical - kBinsPerSign;
  for (int bin = 0; bin < kBinsPerSign; ++bin)
    middles_[bin] = std::bit_cast<float>((2U * (firstQuarter_ + bin) + 1) << (kQuarterShift - 1));
}

void ChannelSpread::add(const Tensor& values) {
  const AxisSplit split = axis_ < 0 ? AxisSplit({1, values.size()}, 0) : AxisSplit(values.shape(), axis_);
  require(split.length == channels_.size(), "the number of a tensor's channels differs between samples");
  const float* value = values.values<float>().data();
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (Channel& channel : channels_) {
      float lowest = channel.lowest;
      float highest = channel.highest;
      for (const float* end = value + split.inner; value < end; ++value) {
        const auto bits = std::bit_cast<std::uint32_t>(*value);
        const std::uint32_t magnitude = bits & kMagnitudeBits;
        if (magnitude >= kInfinityBits) continue;
        lowest = std::min(lowest, *value);
        highest = std::max(highest, *value);
        const int bin =
            std::clamp(static_cast<int>(magnitude >> kQuarterShift) - firstQuarter_, 0, kBinsPerSign - 1);
        channel.bins[(bits >> 31) * kBinsPerSign + bin] += magnitude != 0 ? 1 : 0;
      }
      channel.lowest = lowest;
      channel.highest = highest;
      channel.count += split.inner;
    }
  }
}

ChannelSpread::Energies ChannelSpread::energiesOf(const Channel& channel) const {
  Energies energies;
  for (int bin = 0; bin < kBinsPerSign; ++bin) {
    const double count = static_cast<double>(channel.bins[bin]) + channel.bins[kBinsPerSign + bin];
    energies.nonZero += count;
    energies.signal += count * middles_[bin] * middles_[bin];
  }
  return energies;
}

double ChannelSpread::clippedBy(const Channel& channel, Range range, Range felt) const {
  const auto beyond = [&](int first, double end, double extreme) {
    double sum = 0;
    for (int bin = kBinsPerSign - 1; extreme > end && bin >= 0; --bin) {
      const double excess = std::min<double>(middles_[bin], extreme) - end;
      if (excess <= 0) break;
      sum += channel.bins[first + bin] * excess * excess;
    }
    // The extreme itself is known exactly, also where it lies past the last bin.
    return std::max(sum, extreme > end ? (extreme - end) * (extreme - end) : 0);
  };
  return beyond(0, range.highest, std::min<double>(channel.highest, felt.highest)) +
         beyond(kBinsPerSign, -range.lowest, -std::max<double>(channel.lowest, felt.lowest));
}

}  // namespace ql
