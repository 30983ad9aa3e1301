#pragma once

#include "core/analysis/pair/prepared_pair.h"
#include "core/stats/layer_statistics.h"

namespace ql {

struct OutputStatistics {
  ErrorSums error{kNone};
  bool classScores = false;
  std::int64_t answers = 0;
  std::int64_t agreements = 0;
  std::int64_t labelled = 0;
  Sided<std::int64_t> correct{0, 0};
};

/// Trials run on this many samples at most.
constexpr std::int64_t kTrialSamples = 32;

/// The last, small tensors of one sample's runs, by slot. With them a trial near the end of the model
/// need not run what comes before.
using KeptTensors = Sided<std::map<SlotId, Tensor>>;

struct Measurements {
  /// One for each layer of the matching; empty where it is not measurable. describeLayers() uses them up, and
  /// leaves `references` in their place.
  std::vector<LayerStatistics> layers;
  std::vector<ReferenceValues> references;
  std::vector<OutputStatistics> outputs;  ///< One for each output of the matching.
  std::vector<SampleResult> samples;
  std::vector<Portrait> portraits;
  std::vector<ErrorMap> errorMaps;  ///< One for each layer, or none.
  Judge::Tallies tasks;
  std::int64_t hiddenPositions = 0;
  std::map<std::int64_t, KeptTensors> kept;  ///< By sample, for those that trials run on.
};

/// The axis along which a tensor's channels are told apart, or kNone if it has too many for that to be of
/// use.
int measuredChannelAxis(const PreparedPair& pair, const TapPair& taps);

/// Called now and then, with a way to get what was measured on the first samples.
using OnMeasured = std::function<void(const std::function<Measurements()>& soFar)>;

/// Runs the reference, the quantized model, and the reference again on the quantized model's layers,
/// in lock step. Memory does not grow with the number of samples. Leaves out of `pair` those that cannot be
/// read, or that the reference cannot compute.
Measurements measure(PreparedPair& pair, Progress& progress, const OnMeasured& onMeasured = {});

}  // namespace ql
