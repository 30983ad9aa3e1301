#pragma once

#include <functional>
#include <span>

#include "core/stats/channel_spread.h"

namespace ql::repair {

/// How to round one tensor: its channels are divided by the factors, and then all have the range.
struct RangeChoice {
  Range range;
  std::vector<float> factors;  ///< Empty for none.
};

struct RangeQuestion {
  std::span<const ChannelSpread> folds;
  double steps = 255;
  bool symmetric = false;
  bool atRunTime = false;  ///< Each sample has its own range, so only factors are chosen.
  Range bounds;            ///< No range needs to pass these.
  Range felt;              ///< What lies beyond does no harm when it is cut off.
  bool mayBalance = false;
  /// How much each channel's error weighs. Empty where all weigh alike.
  std::vector<double> importance;
  /// The noise that the rounding of the weights adds under these factors, for each unit of the divided
  /// input's energy. May be empty.
  std::function<double(const std::vector<float>& factors)> weightNoise;
};

/// Tries headrooms and ways to even out the channels. Each is fitted on all folds but one and judged on that
/// one, so a tensor whose extremes vary between samples gets more room.
RangeChoice chooseRangeAndFactors(const RangeQuestion& question);

}  // namespace ql::repair
