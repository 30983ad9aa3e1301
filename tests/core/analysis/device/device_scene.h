#pragma once

#include "core/analysis/device/compare_device.h"
#include "tests/support/plain_quantizer.h"
#include "tests/support/tool_files.h"

namespace ql::test {

/// A random pair, and a device: a copy of the quantized network that a test may alter.
class DeviceScene {
 public:
  explicit DeviceScene(int seed, Architecture architecture = Architecture::Residual,
                       const Recipe& recipe = {}, int samples = 4);

  Network reference;
  Network device;
  Tensors inputs;
  Names layers;  ///< In the reference, from the input on.

  /// The device applies an operator to a layer's value before it rounds it.
  void beforeRounding(const std::string& layer, const std::string& op, const std::vector<double>& operands,
                      Attributes attributes = {});
  double stepOf(const std::string& layer);

  /// Under the reference's names.
  std::vector<DeviceRun> runs() const;
  std::shared_ptr<const Comparison> compare(const Dump& dump) const;
  std::shared_ptr<const Comparison> compare(const std::vector<DeviceRun>& runs) const;
  /// Without the quantized model.
  std::shared_ptr<const Comparison> compareAlone(const Dump& dump) const;

 private:
  std::shared_ptr<const Comparison> asWritten_;
};

/// In memory, of bare values without a shape.
Dump flatDumpOf(const std::vector<DeviceRun>& runs);

std::vector<Finding> departuresIn(const Comparison& comparison);

inline bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace ql::test
