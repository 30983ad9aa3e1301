#pragma once

#include "core/match/groups.h"
#include "core/match/sided.h"

namespace ql {

/// Why two groups were taken for partners.
enum class PairedBy : std::uint8_t {
  Input,
  Structure,  ///< The only operator of its kind and shape on the same inputs.
  Weights,
  Consumers,  ///< Told from its siblings by what follows it.
  Values,
  Name,
  Order,  ///< A guess between twins.
  WeightsAlone,
  SameReader,
  Output,
};

struct GroupPair {
  Sided<int> groups{kNone, kNone};
  PairedBy by = PairedBy::Structure;
  bool endsOnly = false;  ///< The operators differ, and only the groups' final results correspond.
};

/// Finds partners by spreading out from pairs of inputs and outputs, which are given as slots.
/// The result is in the reference's order.
std::vector<GroupPair> pairGroups(const Sided<const Anatomy*>& models,
                                  const std::vector<Sided<SlotId>>& inputs,
                                  const std::vector<Sided<SlotId>>& outputs);

std::string describe(PairedBy by);

}  // namespace ql
