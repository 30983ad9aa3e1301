#pragma once

#include <array>
#include <functional>

#include "core/kernels/fixed_point/fixed_point.h"

namespace ql {

/// One T for each tensor of an LSTM that keeps its gates apart.
template <class T>
struct LstmParts {
  struct Gate {
    T input{};      ///< [cells, features]
    T recurrent{};  ///< [cells, outputs]
    T peephole{};
    T bias{};
    T norm{};  ///< The coefficients of a layer normalization, after which the bias is added.
  };
  enum : std::uint8_t { kInput, kForget, kCell, kOutput };

  T x{};  ///< [batch, time, features], or time first.
  std::array<Gate, 4> gates;
  T projection{};
  T projectionBias{};
  T state{};
  T cell{};
};

/// Peepholes, normalization and the projection may be absent. So may the input gate: it is then
/// 1 - the forget gate.
struct SequenceLstm : LstmParts<Tensor> {
  bool timeMajor = false;
  float cellClip = 0;  ///< 0 for none.
  float projectionClip = 0;
};

using TensorMap = std::function<Tensor(const Tensor&)>;

/// `beforeProduct` is applied to each state and hidden value that is about to meet weights.
Tensor runLstm(const SequenceLstm& lstm, const TensorMap& activation, const TensorMap& beforeProduct);

namespace fixed {

struct LstmCodings : LstmParts<Coding> {
  std::array<float, 4> gateScales{};  ///< Of the sums that a layer normalization takes.
  Coding hidden;                      ///< Before the projection.
};

/// int8 weights and states, and int16 gates and cells. The activation is tanh.
Tensor runLstm(const SequenceLstm& lstm, const LstmCodings& codings);

}  // namespace fixed
}  // namespace ql
