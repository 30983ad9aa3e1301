#pragma once

#include "core/analysis/pair/comparison.h"

/// Between a fix's tensor names and a comparison's layers.
namespace ql {

/// `layers` must not be empty, which would mean everywhere.
Fix fixAt(const Comparison& comparison, FixKind kind, const std::vector<int>& layers);

/// For people: the first few of its layers. Empty for a fix of the whole model.
std::string placesOf(const Fix& fix, const Comparison& comparison);

class FixPlaces {
 public:
  explicit FixPlaces(const Comparison& comparison);
  /// In the fix's order. A name that is no layer's is left out.
  std::vector<int> layersOf(const Fix& fix) const;

 private:
  std::multimap<std::string_view, int> layers_;
};

}  // namespace ql
