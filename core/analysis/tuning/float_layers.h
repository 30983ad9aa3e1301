#pragma once

#include "core/analysis/trials/patcher.h"
#include "core/analysis/tuning/sensitivity.h"

namespace ql {

/// What it takes to leave each layer in float.
class FloatLayers {
 public:
  FloatLayers(const PreparedPair& pair, const Comparison& comparison);

  /// Those that round anything.
  std::vector<int> quantizedLayers() const;
  Patch inFloat(const std::vector<int>& layers);
  const Patch& allInFloat() const { return sites_.withoutAny(); }
  Patch allInFloatBut(const std::vector<int>& layers) const;
  std::int64_t extraBytes(const std::vector<int>& layers) const;
  /// As far as the quantizer's own options can have it. Where they only leave nodes out, a result is still
  /// rounded unless its readers are left out too.
  Patch asAdvised(const std::vector<int>& layers);
  /// With the layers that a quantizer can only change together with it.
  std::vector<int> tiedTo(int layer) const;
  Overrides overridesFor(const std::vector<int>& layers) const;

 private:
  std::vector<int> sitesIn(const std::vector<int>& layers) const;
  std::set<int> readersOf(const RoundingSite& site) const;
  std::string nameToExclude(const LayerResult& layer) const;

  const Comparison& comparison_;
  bool onlyExcludes_;
  Patcher patcher_;
  const RoundingSites& sites_;
};

}  // namespace ql
