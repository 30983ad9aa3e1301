#pragma once

#include <array>
#include <vector>

#include "core/stats/range_choice.h"
#include "core/tensor/tensor.h"

namespace ql {

/// How the finite values of each channel are spread, in bins that are a quarter of an octave wide. So a faint
/// channel is seen as sharply as a large one.
class ChannelSpread {
 public:
  static constexpr int kBinsPerSign = 64;

  struct Channel {
    float lowest = 0;
    float highest = 0;
    std::int64_t count = 0;  ///< Zeros too, which have no bin.
    std::array<std::uint32_t, std::size_t{2} * kBinsPerSign> bins{};
  };

  /// The bins reach from far below `typicalLargest` to well above it. A negative axis makes one channel.
  ChannelSpread(int axis, std::int64_t channels, float typicalLargest);

  void add(const Tensor& values);
  const std::vector<Channel>& channels() const { return channels_; }

  struct Energies {
    double signal = 0;   ///< The sum of the squares.
    double nonZero = 0;  ///< How many values there are to round.
  };
  Energies energiesOf(const Channel& channel) const;
  /// The summed squares of what `range` cuts off, where only what lies within `felt` counts.
  double clippedBy(const Channel& channel, Range range, Range felt) const;

 private:
  int axis_;
  int firstQuarter_;
  std::array<float, kBinsPerSign> middles_{};
  std::vector<Channel> channels_;
};

}  // namespace ql
