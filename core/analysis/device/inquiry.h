#pragma once

#include "core/analysis/device/manner.h"
#include "core/analysis/device/measure_device.h"

namespace ql {

/// A dump, placed and measured against the pair: what its findings are drawn from.
struct DeviceInquiry {
  /// See DevicePoints for `comparison`, and PlacedDump for `firstSample`.
  DeviceInquiry(const PreparedPair& pair, const Comparison* comparison, const Dump& dump,
                std::int64_t firstSample, Progress& progress);

  /// Those that depart from the file, in order.
  std::vector<int> departingPoints() const;
  /// Runs a few samples again, up to that point. `this` must outlive the result.
  DepartedTensor revisit(int point);
  DevicePoints::Upstream upstreamOf(int point) const;
  /// In the reference.
  const std::string& nameOf(int point) const;
  const std::string& shortNameOf(int point) const;
  /// All but `name` and `departs`.
  DeviceResult summary() const;

  const PreparedPair& pair;
  DevicePoints points;
  PlacedDump placed;
  DeviceMeasurements measured;
};

/// The first layer that departs and, if another departs much further, that one. `trusted` says that the
/// device was surely given the pair's inputs, as a runtime is.
std::vector<Finding> findDepartures(DeviceInquiry& inquiry, const Comparison& comparison, bool trusted);

}  // namespace ql
