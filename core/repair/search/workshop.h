#pragma once

#include "core/analysis/coverage/target.h"
#include "core/analysis/fixes/fix.h"
#include "core/formats/write_model.h"
#include "core/repair/fitting/weight_fitter.h"

namespace ql::repair {

/// How one version of the quantized model did on the held-out specimens.
struct Trial {
  Judgement judgement;
  std::int64_t bytes = 0;
  Cost cost;
  std::int64_t refusedNodes = 0;  ///< By the target.

  /// The task's loss in dB: 0 where the answers stop being kept, and less is better. Always finite.
  double lossDb() const;
};

double decibelsOfLoss(double loss);

/// Turns lists of fixes into models, and tries those. Each trial runs the very model that would be written.
class Workshop {
 public:
  /// `files` has the source and the model to be like. The target may be null.
  Workshop(const FloatGraph& graph, Recipe base, const Bench& bench, DerivedModel files, TargetPtr target);

  const FloatGraph& graph() const { return graph_; }
  const Bench& bench() const { return bench_; }
  const WeightFitter& weights() const { return weights_; }

  Recipe recipeWith(const std::vector<Fix>& fixes) const;
  Fitted fit(const Recipe& recipe, Basis basis);
  DerivedModel build(const Recipe& recipe, const Fitted& fitted) const;
  /// A list is tried once.
  const Trial& trial(const std::vector<Fix>& fixes);
  /// Fitted on all samples, unless that does clearly worse on them than the fit which the search knew.
  DerivedModel buildFinal(const Recipe& recipe);
  /// Of a model from build().
  Judgement judge(const ModelPtr& model, const Specimens& specimens) const;

 private:
  const FloatGraph& graph_;
  Recipe base_;
  const Bench& bench_;
  DerivedModel files_;
  TargetPtr target_;
  Calibration calibration_;
  TensorFitter tensors_;
  WeightFitter weights_;
  std::map<std::string, Trial> trials_;
};

}  // namespace ql::repair
