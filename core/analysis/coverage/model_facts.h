#pragma once

#include "core/analysis/diagnosis/validity.h"
#include "core/analysis/model/open_model.h"
#include "core/analysis/model/rounding_flow.h"
#include "core/base/progress.h"

namespace ql {

/// The types, shapes and work of a model's tensors: what the file declares, and the rest from one run.
struct ModelFacts {
  ModelFacts(ModelPtr opened, Progress& progress);

  ModelPtr model;
  RoundingFlow flow;
  ById<SlotId, std::optional<DType>> types;
  ById<SlotId, std::optional<Shape>> shapes;  ///< Free dimensions have the lengths of a generated sample.
  Ints freeInputAxes;                         ///< Those that are free in any input.
  ById<ValueId, bool> atEdge;                 ///< An input or output of the model.
  ById<ValueId, bool> isOutput;
  /// Computed from shapes and constants alone, so that fixed input shapes make it a constant.
  ById<ValueId, bool> fromShape;
  std::vector<Breach> breaches;

  /// The canonical step that has the node's weights, or kNone.
  ById<NodeId, StepId> weightedStep;
  /// Multiply-accumulates of convolutions and matrix products, for one sample.
  ById<NodeId, double> work;
  bool workComplete = true;
};

}  // namespace ql
