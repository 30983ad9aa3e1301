#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "core/formats/tensorflow/graph_variables.h"
#include "core/graph/model.h"

namespace ql {

/// True for a TensorFlow graph that reads variables.
bool needsCheckpoint(const Model& model);

/// True for a model from freeze().
bool wasFrozenHere(const Model& model);

/// The model with the checkpoint's values in place of the variables that its outputs need.
/// Throws an Error that names the file if one of those is missing or of another shape.
std::shared_ptr<const Model> freeze(const Model& model, const Path& checkpoint);

/// The scopes of those ranges whose `min` and `max` in the checkpoint are what the graph initializes them
/// with.
std::vector<std::string> findInitialRanges(const std::vector<GraphVariable>& variables, const Path& prefix);

/// For a model from freeze() that has such ranges.
std::optional<Finding> initialRangeFinding(const Model& model);

}  // namespace ql
