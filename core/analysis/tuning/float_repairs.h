#pragma once

#include "core/analysis/trials/activation_roundings.h"
#include "core/analysis/tuning/sensitivity.h"

namespace ql {

/// What it takes to leave each layer in float.
class FloatRepairs {
 public:
  FloatRepairs(const PreparedPair& pair, const Comparison& comparison);

  /// Those that round anything.
  std::vector<int> quantizedLayers() const;
  Repair inFloat(const std::vector<int>& layers) const;
  Repair allInFloatBut(const std::vector<int>& layers) const;
  std::int64_t extraBytes(const std::vector<int>& layers) const;
  /// With the layers that share its scale, which a quantizer can only change together.
  std::vector<int> tiedTo(int layer) const;
  Overrides overridesFor(const std::vector<int>& layers) const;

 private:
  void addOperators(int index);

  const PreparedPair& pair_;
  const Comparison& comparison_;
  std::vector<ActivationRounding> roundings_;
  std::vector<Repair> repairs_;
  std::vector<std::int64_t> extraBytes_;
};

}  // namespace ql
