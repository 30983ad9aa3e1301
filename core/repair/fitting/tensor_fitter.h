#pragma once

#include "core/repair/fitting/calibration.h"
#include "core/repair/fitting/fitted.h"
#include "core/repair/fitting/range_study.h"

namespace ql::repair {

/// Which specimens numbers are fitted on.
enum class Basis : std::uint8_t { WithoutHeldOut, All };

/// Gives each rounded activation of a recipe its range and its channels' factors, and remembers them.
class TensorFitter {
 public:
  TensorFitter(const FloatGraph& graph, const Calibration& calibration, const Bench& bench);

  ById<ValueId, FittedTensor> fit(const Recipe& recipe, Basis basis);

 private:
  bool mayBalance(const Recipe& recipe, ValueId id) const;
  std::vector<double> importanceOf(ValueId id) const;
  RangeChoice choose(const Recipe& recipe, ValueId id, Basis basis, bool balanced) const;

  const FloatGraph& graph_;
  const Calibration& calibration_;
  const Bench& bench_;
  std::vector<std::vector<double>> energies_;  ///< By product: see energyByInput().
  ById<ValueId, std::map<std::tuple<int, bool, bool, Basis>, RangeChoice>> known_;
};

/// The factors, shaped to broadcast against the value.
Tensor factorsAlong(const ValueFacts& value, const std::vector<float>& factors, bool inverted = false);

}  // namespace ql::repair
