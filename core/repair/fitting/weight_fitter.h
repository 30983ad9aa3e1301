#pragma once

#include <list>

#include "core/repair/fitting/tensor_fitter.h"

namespace ql::repair {

/// Rounds the weights of a recipe, and remembers the last few ways for each product.
class WeightFitter {
 public:
  WeightFitter(const FloatGraph& graph, const Calibration& calibration, const Bench& bench);

  std::vector<FittedProduct> fit(const Recipe& recipe, const ById<ValueId, FittedTensor>& tensors,
                                 Basis basis);

  /// A product's weights and bias as the float graph would hold them: without factors, and dequantized.
  std::pair<Tensor, Tensor> inFloatTerms(int product, const Recipe& recipe, const Fitted& fitted) const;

 private:
  struct Question {
    int bits = 0;
    int storedBits = 0;
    std::int64_t blockSize = 0;
    bool symmetric = true;
    bool perChannel = false;
    bool feedsBack = false;
    Basis basis = Basis::All;
    std::vector<float> ofColumns;
    std::vector<float> ofRows;
    double inputStep = 0;  ///< No more than the operand's scale; 0 where the bias stays float.

    bool operator==(const Question&) const = default;
  };
  struct Answer {
    Question question;
    FittedProduct product;
    std::vector<float> drift;
  };

  Question questionFor(int product, const Recipe& recipe, const ById<ValueId, FittedTensor>& tensors,
                       Basis basis) const;
  Answer answer(int product, const Recipe& recipe, const Question& question) const;

  const FloatGraph& graph_;
  const Calibration& calibration_;
  const Bench& bench_;
  std::vector<std::list<Answer>> known_;
};

}  // namespace ql::repair
