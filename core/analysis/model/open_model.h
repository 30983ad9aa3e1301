#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "core/graph/model.h"
#include "core/match/quantizers.h"
#include "core/match/readable_names.h"
#include "core/runtime/plan.h"

namespace ql {

/// A model with everything that can be known about it without inputs.
struct OpenModel {
  std::shared_ptr<const Model> file;
  std::shared_ptr<const Plan> plan;
  std::vector<Quantizer> quantizers;
  ReadableNames names;
  std::vector<Finding> findings;  ///< Those that need no reference.

  const Graph& graph() const { return *file->graph; }
};
using ModelPtr = std::shared_ptr<const OpenModel>;

/// Throws an Error that names the file and the cause.
ModelPtr openModel(const Path& path);
ModelPtr openModel(std::shared_ptr<const Model> file);

/// By operator, as the file spells it.
std::map<std::string, std::int64_t> countOperators(const Graph& graph);

/// Of two models given in no order: true when `first` is the more coarsely rounded one.
bool isMoreQuantized(const OpenModel& first, const OpenModel& second);

}  // namespace ql
