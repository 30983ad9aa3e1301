#pragma once

#include <string>

#include "core/analysis/tuning/sensitivity.h"

namespace ql {

/// The JSON file of a precision plan: ONNX Runtime's nodes_to_exclude and TensorQuantOverrides, and
/// TensorFlow Lite's denylisted_nodes.
std::string overridesJson(const PrecisionPlan& plan);

std::string textOf(const Sensitivity& sensitivity, const Comparison& comparison);
std::string sensitivityTable(const Sensitivity& sensitivity);

}  // namespace ql
