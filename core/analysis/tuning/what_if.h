#pragma once

#include "core/analysis/pair/compare.h"
#include "core/stats/range_choice.h"

namespace ql {

/// What can be tried on one quantizer.
struct WhatIfChoices {
  int layer = kNone;  ///< kNone when nothing can: it is a bias, or belongs to no measured layer.
  Alternative present;
  bool perChannel = false;
  bool multiplier = false;
  bool sharedGrid = false;
  /// Each changes one thing from the present scheme.
  std::vector<Alternative> usual;
};

/// `quantizer` counts in the quantized model's quantizers.
WhatIfChoices whatIfChoices(const Comparison& comparison, int quantizer);

/// Those that schemes can be tried on, by their share of the loss, largest first. Shares may be NaN.
std::vector<std::pair<int, double>> rankedQuantizers(const Comparison& comparison);

/// By the name of its own tensor, of its layer's in either model, or of its weights. Throws if none has it.
int findQuantizer(const Comparison& comparison, const std::string& name);

struct AlternativeResult {
  Alternative alternative;
  std::string label;
  Range range;  ///< The widest, where there are several.
  Fix fix;      ///< That was tried. Not set for the present scheme.
  std::string advice;
  ErrorFigures own;  ///< Of the layer.
  Histogram errors;  ///< The layer's own.
  Histogram values;  ///< Of the rounded tensor: the layer's, or its weights.
  double outputDb = kUndefined;
};

struct WhatIf {
  int quantizer = kNone;
  std::string tensor;  ///< The quantizer's, as the file names it.
  std::string name;    ///< The same for showing.
  int layer = kNone;
  std::int64_t samples = 0;
  AlternativeResult present;
  std::vector<AlternativeResult> tried;
  /// Among `tried`: the least own error at no more bits than now, or kNone if none beats the present scheme.
  int best = kNone;
};

/// Runs each alternative in a private copy of the plan. Throws if whatIfChoices() gives no layer.
std::shared_ptr<const WhatIf> tryAlternatives(const Comparison& comparison, const Samples& samples,
                                              const CompareOptions& options, int quantizer,
                                              const std::vector<Alternative>& alternatives,
                                              Progress& progress);

}  // namespace ql
