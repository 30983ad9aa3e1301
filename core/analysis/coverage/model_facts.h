#pragma once

#include "core/analysis/model/open_model.h"
#include "core/analysis/model/rounding_flow.h"
#include "core/base/progress.h"

namespace ql {

/// The types, shapes and work of a model's tensors: what the file declares, and the rest from one run.
struct ModelFacts {
  ModelFacts(ModelPtr opened, Progress& progress);

  ModelPtr model;
  RoundingFlow flow;
  std::vector<std::optional<DType>> types;   ///< By SlotId.
  std::vector<std::optional<Shape>> shapes;  ///< Free dimensions have the lengths of a generated sample.
  Ints freeInputAxes;                        ///< Those that are free in any input.
  std::vector<bool> atEdge;                  ///< By ValueId: an input or output of the model.
  std::vector<bool> isOutput;

  /// By NodeId: the canonical step that has the node's weights, or kNone.
  std::vector<StepId> weightedStep;
  /// By NodeId: multiply-accumulates of convolutions and matrix products, for one sample.
  std::vector<double> work;
  bool workComplete = true;
};

}  // namespace ql
