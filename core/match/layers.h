#pragma once

#include <limits>

#include "core/match/pair_groups.h"
#include "core/match/tap.h"

namespace ql {

struct Bounds {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  bool operator==(const Bounds&) const = default;
};

struct Layer : TapPair {
  GroupPair pair;
  /// The stages of each group whose work ends in this layer. The range is empty for a further
  /// rounding of the layer before.
  Sided<int> firstStage;
  Sided<int> lastStage;
  StepId rounding = kNone;  ///< The quantized model's step that rounds the layer, if one does.
  /// What the reference clamps to in these stages, where the quantized model has no such step.
  Bounds absorbedClamp;
  std::vector<double> inputFactors;  ///< The factors of its input, which its weights take out; or empty.

  bool doubtful() const { return !orderIsSure || pair.by == PairedBy::Order; }
};

struct Output : TapPair {
  int layer = kNone;
};

struct Matching {
  std::vector<GroupPair> groups;
  std::vector<Layer> layers;  ///< Each comes after the layers that it is computed from in the reference.
  std::vector<Output>
      outputs;  ///< One for each of the reference's. Without a partner, the quantized slot is kNone.
  /// The layer whose values the slot holds, or goes on to become; or kNone.
  Sided<ById<SlotId, int>> layerOfSlot;
};

Matching matchLayers(const Sided<const Anatomy*>& models, const std::vector<Sided<SlotId>>& inputs);

}  // namespace ql
