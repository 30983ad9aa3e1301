#pragma once

#include "core/graph/model.h"
#include "core/runtime/plan.h"

namespace ql {

std::shared_ptr<const Plan> lowerOnnxModel(const Model& model);

struct OnnxOperator {
  std::string domain;
  std::string op;
  int firstOpset = 1;
};
/// The operators that have a lowering, by domain and name.
std::vector<OnnxOperator> onnxOperators();

}  // namespace ql
