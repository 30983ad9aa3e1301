#pragma once

#include "core/analysis/model/open_model.h"
#include "core/formats/samples/samples.h"
#include "core/graph/choices.h"
#include "core/match/sided.h"

namespace ql {

/// Which of the inputs are used.
struct SampleSubset {
  std::int64_t first = 0;  ///< So many from the start; 0 for all.
  std::string only;        ///< One alone, by its name.
  bool operator==(const SampleSubset&) const = default;
};

/// All that a user chose for a comparison, besides the two models.
struct PairSettings {
  InputOptions inputs;
  SampleSubset subset;
  Choices choices;
  Path checkpoint;
  std::string target;  ///< A target's name or file; empty for none.
};

std::shared_ptr<const Samples> subsetOf(std::shared_ptr<const Samples> samples, const SampleSubset& subset);

}  // namespace ql
