#pragma once

#include "core/analysis/prepared_pair.h"
#include "core/stats/layer_statistics.h"

namespace ql {

struct OutputStatistics {
  ErrorSums error{kNone};
  bool classScores = false;
  std::int64_t agreements = 0;
  std::int64_t labelled = 0;
  Sided<std::int64_t> correct{0, 0};
};

struct Measurements {
  std::vector<LayerStatistics>
      layers;  ///< One for each layer of the matching; empty where it is not measurable.
  std::vector<OutputStatistics> outputs;  ///< Likewise.
  std::vector<SampleResult> samples;
};

/// The axis along which a tensor's channels are told apart, or kNone if it has too many for that to be of
/// use.
int measuredChannelAxis(const PreparedPair& pair, const TapPair& taps);

/// Runs the reference, the quantized model, and the reference again on the quantized model's layers,
/// in lock step. Memory does not grow with the number of samples.
Measurements measure(const PreparedPair& pair, Progress& progress);

}  // namespace ql
