#pragma once

#include "core/analysis/weights/tensor_report.h"

namespace ql {

/// Puts the report's tensors and metadata into sentences. `model` is the quantized one.
std::vector<TensorReport::Remark> remarksOn(const TensorReport& report, const Model& model, bool withImatrix);

}  // namespace ql
