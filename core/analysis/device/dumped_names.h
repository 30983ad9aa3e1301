#pragma once

#include "core/analysis/device/device_result.h"
#include "core/analysis/device/points.h"
#include "core/formats/dumps/dump.h"

namespace ql {

struct NamedInDump {
  DumpedTensor tensor;
  /// How the model reads the tensor of that name, if that holds codes.
  std::optional<Quantization> codes;
};

struct DumpedNames {
  std::map<int, NamedInDump> byPoint;
  std::vector<UnplacedTensor> unplaced;
  std::int64_t inside = 0;  ///< Tensors that the model has, but that are no layer, or a layer a second time.
};

/// By the quantized model's names, or else the reference's; exactly, or else as file names have them.
DumpedNames matchDumpedNames(const PreparedPair& pair, const DevicePoints& points,
                             const std::vector<DumpedTensor>& tensors);

}  // namespace ql
