#pragma once

#include "core/analysis/pair/compare.h"

namespace ql {

/// One layer, or a group of them. The figures are the worst output's SQNR; see formatDecibels(). A layer that
/// was not tried has none, and its share is the comparison's.
struct SensitivityEntry {
  std::string name;
  std::vector<int> layers;               ///< In Comparison::layers.
  double inFloatDb = kUndefined;         ///< With only this left in float.
  double aloneDb = kUndefined;           ///< With only this quantized.
  double share = kUndefined;             ///< Of the task's loss, by what this loses alone.
  double inFloatAgreement = kUndefined;  ///< The task's, with only this left in float.
  std::int64_t extraBytes = 0;           ///< What its weights would add to the file as float32.
};

/// Layers to keep at higher precision, in the words that quantizers take.
struct Overrides {
  struct Activation {
    std::string tensor;  ///< By its name in the reference.
    bool isSigned = false;
    std::optional<std::pair<double, double>> range;  ///< Where the present one saturates.
  };
  std::vector<std::string> nodesToExclude;  ///< Nodes with weights, which stay float.
  std::vector<Activation> activations;      ///< To be given 16 bits.
  std::vector<std::string> denylist;        ///< The quantized model's tensors, which TensorFlow Lite goes by.
};

struct PrecisionPlan {
  struct Point {
    std::string name;  ///< The layer that this point adds to those before it; empty for the model as it is.
    std::int64_t bytes = 0;
    double sqnrDb = kUndefined;
    double agreement = kUndefined;  ///< The task's.
  };
  /// Undefined where the target is to keep the answers.
  double targetDb = 0;
  std::vector<Point> curve;  ///< Accuracy against size. Each point was run.
  bool reached = false;
  std::vector<int> layers;     ///< The curve's layers, less those that the target turned out not to need.
  double sqnrDb = kUndefined;  ///< Measured with just those in float.
  std::int64_t bytes = 0;
  Overrides overrides;
  std::string sentence;
};

struct Sensitivity {
  std::int64_t samples = 0;
  double baselineDb = kUndefined;        ///< The model as it is, on those samples.
  std::int64_t layerSamples = 0;         ///< Those of the entries, if they are fewer; otherwise 0.
  double layerBaselineDb = kUndefined;   ///< The model as it is, on those fewer.
  std::vector<SensitivityEntry> layers;  ///< Those that round anything, in the reference's order.
  std::vector<SensitivityEntry> groups;  ///< Each operator type and each scope with several such layers.
  std::optional<PrecisionPlan> plan;

  /// Counts the layers, then the groups.
  const SensitivityEntry& entry(std::size_t index) const {
    return index < layers.size() ? layers[index] : groups[index - layers.size()];
  }
};
using SensitivityPtr = std::shared_ptr<const Sensitivity>;

struct SensitivityOptions {
  CompareOptions run;              ///< As the comparison had them.
  std::optional<double> targetDb;  ///< By default the answers must be kept or, if they are, 10 dB gained.
  /// An earlier result for the same comparison: only the plan is then searched again.
  SensitivityPtr known;
  bool thorough = false;  ///< Every layer is tried on all samples, however long that takes.
};

/// `samples` are the comparison's. `onPartial` gets each state on the way, on the calling thread;
/// figures not yet measured are NaN.
SensitivityPtr analyseSensitivity(const Comparison& comparison, const Samples& samples,
                                  const SensitivityOptions& options, Progress& progress,
                                  const std::function<void(SensitivityPtr)>& onPartial = {});

}  // namespace ql
