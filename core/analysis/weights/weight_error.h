#pragma once

#include "core/graph/weight_file.h"
#include "core/match/sided.h"

namespace ql {

/// How two weights of one shape differ, found a few rows at a time.
struct WeightError {
  struct Figures {
    double sqnrDb;
    double weightedSqnrDb;
  };
  Figures plain;
  Figures rowsRescaled;            ///< Once each row is divided by its factor.
  std::vector<double> rowFactors;  ///< What best takes each row of the reference to the quantized one.
  Sided<std::int64_t> nonFinite;
};

/// The quantized columns are first divided by `columnFactors`, unless that is empty. `importance` has a run
/// of one value for each column, for each expert, or is absent.
WeightError measureWeights(const Sided<const StoredWeight*>& weights, const Tensor& importance,
                           const std::vector<double>& columnFactors = {});

/// The blocks that give NaN or infinity; single values, for a type without scales.
std::int64_t countNonFinite(const StoredWeight& weight);

}  // namespace ql
