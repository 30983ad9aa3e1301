#pragma once

#include "core/analysis/device/following.h"
#include "core/analysis/device/placed_dump.h"
#include "core/analysis/pair/measure.h"

namespace ql {

struct PointOnDevice {
  Departure departure;
  Ints departingSamples;  ///< The first few on which it departs by itself.
  std::int64_t samples = 0;
  std::int64_t soundSamples = 0;
};

struct OutputOnDevice {
  /// If not, the device's values are those that the file computes from its last tensors.
  bool given = false;
  ErrorSums device;   ///< Against the reference.
  ErrorSums written;  ///< The file against the reference, on the same samples.
  ErrorSums againstFile;
};

struct DeviceMeasurements {
  std::vector<PointOnDevice> points;
  std::vector<OutputOnDevice> outputs;  ///< One for each of the matching's.
  /// The device in the place of the quantized model. Own errors are against the file on the device's inputs.
  Measurements asQuantized;
  Judge::Tallies writtenTasks;  ///< On the same samples.
  std::int64_t samples = 0;
  bool hasAnswers = false;  ///< It gave all outputs that are judged.
};

/// Throws an Error that names the dump if its inputs are not the pair's.
DeviceMeasurements measureDevice(const PreparedPair& pair, const DevicePoints& points, PlacedDump& dump,
                                 const Path& path, Progress& progress);

}  // namespace ql
