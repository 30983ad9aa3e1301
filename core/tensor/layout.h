#pragma once

#include <cstdint>

namespace ql {

enum class Layout : std::uint8_t { ChannelsFirst, ChannelsLast };

constexpr int channelAxisOf(Layout layout) { return layout == Layout::ChannelsFirst ? 1 : -1; }

/// The order of a weight tensor's axes: Output channels, Input channels, and HW for any number of
/// spatial ones.
enum class WeightLayout : std::uint8_t {
  OIHW,
  OHWI,
  HWIO,
  IOHW,
  HWOI,
  DepthwiseHWCM,  ///< Channels, then their multiplier.
  Depthwise1HWO,
  IO,  ///< A matrix; any axes before the last count as input.
  OI,  ///< A matrix, or a table with one row for each entry.
};

}  // namespace ql
