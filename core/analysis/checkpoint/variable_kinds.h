#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/formats/checkpoint/checkpoint.h"

namespace ql {

/// By the names that TensorFlow, Keras and PyTorch give. Whatever is not recognised is a weight.
VariableKind kindOf(const Variable& variable);

constexpr bool isParameter(VariableKind kind) { return kind <= VariableKind::Statistic; }

/// TensorFlow parts a name by slashes, and PyTorch by dots.
constexpr bool isScopeSeparator(char letter) { return letter == '/' || letter == '.'; }

}  // namespace ql
