#include "core/repair/fitting/weight_fitter.h"

#include <algorithm>

#include "core/kernels/fitting/weight_fit.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql::repair {
namespace {

constexpr std::size_t kAnswersKept = 2;
/// Half of int32, which leaves the other half to the sum.
constexpr double kLargestBiasCode = 1 << 30;
/// An operand's scale counts only to this many octaves, so that a new range seldom asks for new weights.
constexpr double kOctavesAlike = 4;

Grid weightGridOf(const Style& style, const WeightRecipe& weights) {
  const bool isUnsigned = style.unsignedWeights || (style.packedProducts && weights.blockSize > 0);
  Grid grid = Grid::ofBits(weights.storedBits, !isUnsigned);
  if (weights.storedBits == 4) grid.codeType = isUnsigned ? DType::UInt4 : DType::Int4;
  const double half = std::exp2(weights.bits - 1);
  const double middle = isUnsigned ? std::exp2(weights.storedBits - 1) : 0;
  // Integer kernels count on the lowest of 8-bit codes being unused.
  grid.lowest = middle - half + (weights.bits > 4 && weights.symmetric ? 1 : 0);
  grid.highest = middle + half - 1;
  grid.blockSize = weights.blockSize;
  return grid;
}

std::vector<float> inverseOf(std::vector<float> factors) {
  for (float& factor : factors) factor = 1 / factor;
  return factors;
}

}  // namespace

WeightFitter::WeightFitter(const FloatGraph& graph, const Calibration& calibration, const Bench& bench)
    : graph_(graph), calibration_(calibration), bench_(bench), known_(graph.products().size()) {}

WeightFitter::Question WeightFitter::questionFor(int index, const Recipe& recipe,
                                                 const ById<ValueId, FittedTensor>& tensors,
                                                 Basis basis) const {
  const Product& product = graph_.products()[index];
  const WeightRecipe& weights = recipe.weights[index];
  const bool hasMoments = calibration_.moments[index][0].rows() > 0 && weights.bits > 0;
  Question question{weights.bits,
                    weights.storedBits,
                    weights.blockSize,
                    weights.symmetric,
                    weights.perChannel,
                    recipe.feedsBack && hasMoments,
                    hasMoments ? basis : Basis::All};
  if (recipe.tensors[product.result].isRoundedForAll()) question.ofRows = tensors[product.result].factors;
  if (product.operands.empty()) return question;
  const FittedTensor& operand = tensors[product.operands[0]];
  for (const float factor : operand.factors)
    question.ofColumns.insert(question.ofColumns.end(), product.taps, factor);
  if (operand.quantization.scale && graph_.biasOf(product))
    question.inputStep =
        std::exp2(kOctavesAlike * std::floor(std::log2(operand.quantization.scale.item()) / kOctavesAlike));
  return question;
}

WeightFitter::Answer WeightFitter::answer(int index, const Recipe& recipe, const Question& question) const {
  const Product& product = graph_.products()[index];
  Answer answer{question};
  if (question.bits == 0 && question.ofColumns.empty() && question.ofRows.empty()) return answer;
  const Tensor matrix = withFactors(graph_.matrixOf(product), question.ofColumns, question.ofRows);
  if (question.bits == 0 || question.bits == 16) {
    answer.product.weights =
        graph_.asStored(product, cast(matrix, question.bits == 0 ? DType::Float32 : DType::Float16));
    return answer;
  }
  WeightGoal goal{weightGridOf(recipe.style, recipe.weights[index]), question.perChannel,
                  recipe.weights[index].symmetric, recipe.style.powerOfTwo};
  const Tensor bias = graph_.biasOf(product);
  for (std::int64_t row = 0; row < bias.size() && question.inputStep > 0; ++row) {
    const double divided = bias.at(row) / (question.ofRows.empty() ? 1 : question.ofRows[row]);
    goal.leastScales.push_back(std::abs(divided) / (question.inputStep * kLargestBiasCode));
  }
  Quantization& quantization = answer.product.quantization = scalesFor(matrix, goal);
  const InputMoments& moments = calibration_.moments[index][question.basis == Basis::All ? 1 : 0];
  const Tensor codes = question.feedsBack ? roundWithFeedback(matrix, quantization, moments,
                                                              question.ofColumns, product.groups)
                                          : quantize(matrix, quantization);
  if (moments.rows() > 0 && product.biasInput != kNone)
    answer.drift =
        meanDrift(matrix, dequantize(codes, quantization), moments, question.ofColumns, product.groups);
  answer.product.weights = goal.grid.blockSize > 0 ? codes : graph_.asStored(product, codes);
  if (goal.grid.blockSize == 0) quantization.grid.axis = FloatGraph::outputAxisOf(product);
  return answer;
}

std::vector<FittedProduct> WeightFitter::fit(const Recipe& recipe, const ById<ValueId, FittedTensor>& tensors,
                                             Basis basis) {
  std::vector<FittedProduct> products(known_.size());
  bench_.inParallel(std::ssize(products), [&](std::int64_t item) {
    const auto index = static_cast<int>(item);
    const Product& product = graph_.products()[index];
    if (!product.hasWeights()) return;
    const Question question = questionFor(index, recipe, tensors, basis);
    std::list<Answer>& known = known_[index];
    if (const auto found = std::ranges::find(known, question, &Answer::question); found != known.end()) {
      known.splice(known.begin(), known, found);
    } else {
      if (known.size() >= kAnswersKept) known.pop_back();
      known.push_front(answer(index, recipe, question));
    }
    products[index] = known.front().product;

    const Tensor given = graph_.biasOf(product);
    std::vector<float> bias = recipe.correctsBiases ? known.front().drift : std::vector<float>();
    if (bias.empty() && (!given || question.ofRows.empty())) return;
    bias.resize(std::max<std::size_t>(bias.size(), given.size()));
    for (std::int64_t row = 0; row < bias.size(); ++row)
      bias[row] =
          (given ? given.values<float>()[row] / (question.ofRows.empty() ? 1 : question.ofRows[row]) : 0) -
          bias[row];
    products[index].bias = Tensor::list(bias);
  });
  return products;
}

std::pair<Tensor, Tensor> WeightFitter::inFloatTerms(int index, const Recipe& recipe,
                                                     const Fitted& fitted) const {
  const Product& product = graph_.products()[index];
  const FittedProduct& given = fitted.products[index];
  const Question question = questionFor(index, recipe, fitted.tensors, Basis::All);
  Tensor weights =
      given.quantization.scale ? dequantize(given.weights, given.quantization) : toFloat(given.weights);
  const bool isMatrix = given.quantization.grid.blockSize > 0;
  if (isMatrix || !question.ofColumns.empty() || !question.ofRows.empty()) {
    if (!isMatrix) weights = toOutputMajor(weights, product.layout);
    weights = weights.reshaped({weights.dim(0), weights.size() / weights.dim(0)});
    weights = graph_.asStored(
        product, withFactors(weights, inverseOf(question.ofColumns), inverseOf(question.ofRows)));
  }
  if (!given.bias) return {weights, {}};
  return {weights, withFactors(given.bias.reshaped({given.bias.size(), 1}), {}, inverseOf(question.ofRows))
                       .reshaped(given.bias.shape())};
}

}  // namespace ql::repair
