#pragma once

#include "core/analysis/fixes/places.h"
#include "core/analysis/pair/measure.h"
#include "core/analysis/trials/rounding_sites.h"
#include "core/analysis/trials/scheme_trial.h"

namespace ql {

/// Turns fixes into changes to the quantized model's own steps, so that they can be tried on a file of any
/// format. The same fix gives the same changes each time, so trials share what they have in common.
class Patcher {
 public:
  /// New ranges need the `measurements`. All must outlive this.
  Patcher(const PreparedPair& pair, const Comparison& comparison, const Measurements* measurements = nullptr);

  /// Later fixes win. Throws for a kind that only a rebuilt model can show, such as error feedback.
  Patch patchFor(const Fixes& fixes);

  const RoundingSites& sites();
  /// What takes those roundings away. A node's are taken together, as a quantizer's options do.
  Fixes fixesRemoving(const std::vector<int>& roundings);
  /// What ProductsOnly takes away.
  std::vector<int> roundingsAwayFromProducts();
  const SchemeTrial& schemesAt(int layer, bool ofWeights);

  /// The layers whose bias has a scale that came from this quantizer's, and is otherwise the reference's.
  std::vector<int> biasesScaledBy(const Quantizer& quantizer) const;
  /// Tools keep narrower codes in bytes.
  bool usesFewBits(const Quantizer& quantizer) const;

 private:
  Patch patchAt(const Fix& fix, int index);
  Patch ofWeights(const Fix& fix, int index) const;
  Patch requantizedBias(int index) const;
  Patch ofRounding(FixKind kind, const RoundingSite& site) const;
  Patch restoredActivation(int index);
  Sided<LinearPart> linearPartsAt(int index) const;

  const PreparedPair& pair_;
  const Comparison& comparison_;
  const Measurements* measurements_;
  FixPlaces places_;
  std::optional<RoundingSites> sites_;
  std::map<std::pair<int, bool>, SchemeTrial> schemes_;
  std::map<std::pair<FixKind, int>, Patch> known_;
};

}  // namespace ql
