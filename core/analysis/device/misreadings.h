#pragma once

#include "core/analysis/device/following.h"
#include "core/analysis/device/placed_dump.h"

namespace ql {

/// A tensor that the device got wrong leaves its mark on the next, and one that was only misread does not.
/// Leaves those of the second kind out of `dump`, so that they cannot pass for a fault.
void leaveOutMisreadings(const PreparedPair& pair, const DevicePoints& points, PlacedDump& dump);

}  // namespace ql
