#pragma once

#include "core/analysis/pair/prepared_pair.h"

namespace ql {

/// So many of the worst samples get a portrait.
constexpr std::size_t kMostPortraits = 12;

/// Adds the sample's name and what went in, which is the reference's `inputs`, and puts boxes in the
/// picture's terms.
void portrayInputs(const PreparedPair& pair, const Tensors& inputs, Portrait& portrait);

/// Gives classes their names, and a classifier's portrait its sentence.
void nameClasses(const NamesOfClasses& names, Portrait& portrait);

/// Leaves the worst few, worst first.
void keepWorst(std::vector<Portrait>& portraits);

}  // namespace ql
