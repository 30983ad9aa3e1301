#pragma once

#include "core/analysis/pair/comparison.h"

namespace ql {

class PreparedPair;

/// What the tasks' figures allow one to say, given all else that is known so far.
Answers answersOf(const PreparedPair& pair, const Comparison& comparison);

/// Sums up a comparison whose findings are in place. It repeats none of them.
Verdict verdictOn(const PreparedPair& pair, const Comparison& comparison);

}  // namespace ql
