#pragma once

#include <functional>

#include "core/tensor/tensor.h"

namespace ql {

/// Gates come in ONNX's order: update, reset, hidden for Gru; input, output, forget, cell for Lstm.
enum class RecurrentCell : std::uint8_t { Simple, Gru, Lstm };
using Activation = std::function<Tensor(const Tensor&)>;

struct RecurrentOptions {
  RecurrentCell cell = RecurrentCell::Simple;
  bool reverse = false;
  /// One for Simple; gates and candidate for Gru; gates, candidate and output for Lstm.
  std::vector<Activation> activations;
  double clip = 0;                 ///< Bounds what goes into gates and candidate; 0 for no bound.
  bool linearBeforeReset = false;  ///< Gru.
  bool coupledGates = false;       ///< Lstm: forget is one minus input.
  Activation roundState;           ///< If set, applied to the state on its way into the recurrent product.
};

/// All float32 or all float64. Those from `bias` on may be absent.
struct RecurrentOperands {
  Tensor x;           ///< [time, batch, inputs]
  Tensor weights;     ///< [gates × hidden, inputs]
  Tensor recurrence;  ///< [gates × hidden, hidden]
  Tensor bias;        ///< Those of the two products, one after the other.
  Tensor lengths;     ///< Integers, [batch]
  Tensor hidden;      ///< [batch, hidden]
  Tensor cell;
  Tensor peepholes;  ///< Input, output and forget, one after the other.
};

struct RecurrentResult {
  Tensor sequence;  ///< [time, batch, hidden], with zeros past each length.
  Tensor hidden;
  Tensor cell;
};

/// One direction of one layer.
RecurrentResult recur(const RecurrentOperands& operands, const RecurrentOptions& options);

}  // namespace ql
