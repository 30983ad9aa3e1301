#include "core/repair/fitting/tensor_fitter.h"

#include <algorithm>

#include "core/analysis/trials/activation_roundings.h"
#include "core/kernels/fitting/weight_fit.h"
#include "core/kernels/rounding/quantize.h"

namespace ql::repair {
namespace {

/// Nodes that are followed from a tensor to the weights that its channels meet.
constexpr int kReachToWeights = 6;
/// What is left of the weights' noise once they are rounded with feedback.
constexpr double kWeightNoiseLeft = 0.5;

/// For each value, the first of those that must have one scale with it.
ById<ValueId, ValueId> tiesOf(const FloatGraph& graph, const Recipe& recipe) {
  ById<ValueId, ValueId> heads;
  for (const ValueId id : recipe.tensors.ids()) heads.push_back(id);
  const auto headOf = [&](ValueId id) {
    while (heads[id] != id) id = heads[id] = heads[heads[id]];
    return id;
  };
  for (const Node& node : graph.graph().nodes) {
    const ValueId result = node.outputs.front();
    if (!sharesScale(node) || result == kNone || !recipe.tensors[result].isRoundedForAll()) continue;
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *ids) {
        if (id == kNone || !recipe.tensors[id].isRoundedForAll() ||
            recipe.tensors[id].bits != recipe.tensors[result].bits)
          continue;
        const std::pair both(headOf(id), headOf(result));
        heads[std::max(both.first, both.second)] = std::min(both.first, both.second);
      }
    }
  }
  for (const ValueId id : heads.ids()) heads[id] = headOf(id);
  return heads;
}

Grid gridOf(const FloatGraph& graph, const Style& style, int bits) {
  Grid grid = Grid::ofBits(bits, style.signedCodes);
  if (graph.isTfLite()) grid.tie = Tie::AwayFromZero;
  return grid;
}

}  // namespace

TensorFitter::TensorFitter(const FloatGraph& graph, const Calibration& calibration, const Bench& bench)
    : graph_(graph),
      calibration_(calibration),
      bench_(bench),
      energies_(graph.products().size()),
      known_(graph.graph().values.size()) {
  bench.inParallel(std::ssize(energies_), [&](std::int64_t index) {
    const Product& product = graph.products()[index];
    if (product.operandAxis != kNone)
      energies_[index] = energyByInput(graph.matrixOf(product), product.groups, product.taps);
  });
}

bool TensorFitter::mayBalance(const Recipe& recipe, ValueId id) const {
  const ValueFacts& facts = graph_[id];
  const TensorRecipe& tensor = recipe.tensors[id];
  const auto takesFactors = [&](int product) {
    const WeightRecipe& weights = recipe.weights[product];
    return weights.bits == 0 || weights.perChannel;
  };
  const bool readersCanUndo = std::ranges::all_of(facts.readers, [&](int product) {
    return graph_.products()[product].operandAxis == facts.channelAxis && takesFactors(product);
  });
  if (!recipe.balances || tensor.bits > 8 || facts.channelAxis == kNone || !readersCanUndo ||
      codesAtPort(graph_, recipe.style, id))
    return false;
  if (tensor.forProductsOnly) return true;
  if (facts.producer == kNone || !takesFactors(facts.producer)) return false;

  const Product& producer = graph_.products()[facts.producer];
  const Node& node = graph_.nodeOf(producer);
  // A factor passes through a Relu, but not through an upper bound.
  const bool passesFactors = (facts.bounds.lowest == 0 || facts.bounds.lowest == -HUGE_VAL) &&
                             facts.bounds.highest == HUGE_VAL &&
                             attributeOr(node, "fused_activation_function", std::string()) != "TANH";
  const std::vector<NodeId>& consumers = graph_.graph().values[id].consumers;
  const bool isTied = std::ranges::any_of(consumers, [&](NodeId reader) {
    const Node& next = graph_.graph().nodes[reader];
    return sharesScale(next) && recipe.tensors[next.outputs.front()].isRoundedForAll();
  });
  const bool onlyProductsRead = consumers.size() == facts.readers.size() && !facts.isOutput;
  return producer.resultAxis == facts.channelAxis && passesFactors && !isTied &&
         (node.outputs[0] == id || recipe.tensors[node.outputs[0]].bits == 0) &&
         (onlyProductsRead || !graph_.isTfLite());
}

std::vector<double> TensorFitter::importanceOf(ValueId id) const {
  std::vector<double> importance;
  std::set<ValueId> reached{id};
  for (int depth = 0; depth < kReachToWeights && importance.empty(); ++depth) {
    std::set<ValueId> next;
    for (const ValueId value : reached) {
      for (const int product : graph_[value].readers) {
        if (graph_.products()[product].operandAxis != graph_[id].channelAxis || energies_[product].empty())
          continue;
        importance.resize(energies_[product].size());
        std::ranges::transform(importance, energies_[product], importance.begin(), std::plus());
      }
      for (const NodeId reader : graph_.graph().values[value].consumers) {
        const Node& node = graph_.graph().nodes[reader];
        if (isElementwise(node) && graph_[node.outputs[0]].shape == graph_[id].shape)
          next.insert(node.outputs[0]);
      }
    }
    reached = std::move(next);
  }
  return importance;
}

RangeChoice TensorFitter::choose(const Recipe& recipe, ValueId id, Basis basis, bool balanced) const {
  const ValueFacts& facts = graph_[id];
  const Range cut = recipe.cutsRanges ? facts.felt : kUnbounded;
  RangeQuestion question{
      .folds = std::span(calibration_.spreads[id]).first(basis == Basis::All ? kFolds : kHeldOutFold),
      .steps = std::exp2(recipe.tensors[id].bits) - 1,
      .symmetric = recipe.style.symmetric,
      .atRunTime = !recipe.style.hasStaticRanges(),
      .bounds = {std::max(facts.bounds.lowest, cut.lowest), std::min(facts.bounds.highest, cut.highest)},
      .felt = cut,
      .mayBalance = balanced};
  if (question.folds[0].channels().size() > 1) question.importance = importanceOf(id);

  // A depthwise convolution takes factors for free.
  std::vector<std::pair<int, Tensor>> dense;
  for (const int index : facts.readers) {
    const Product& product = graph_.products()[index];
    if (balanced && product.groups == 1 && recipe.weights[index].bits > 0)
      dense.emplace_back(index, graph_.matrixOf(product));
  }
  question.weightNoise = [&](const std::vector<float>& factors) {
    double noise = 0;
    for (const auto& [index, matrix] : dense) {
      const std::int64_t taps = graph_.products()[index].taps;
      const double levels = std::exp2(recipe.weights[index].bits - 1);
      noise += squaredRowExtremes(matrix, factors, taps) / (12 * levels * levels) * static_cast<double>(taps);
    }
    return kWeightNoiseLeft * noise;
  };
  return chooseRangeAndFactors(question);
}

ById<ValueId, FittedTensor> TensorFitter::fit(const Recipe& recipe, Basis basis) {
  ById<ValueId, RangeChoice> choices(recipe.tensors.size());
  bench_.inParallel(std::ssize(choices), [&](std::int64_t index) {
    const ValueId id(index);
    const TensorRecipe& tensor = recipe.tensors[id];
    if (tensor.bits == 0) return;
    const bool balanced = mayBalance(recipe, id);
    const std::tuple key(tensor.bits, recipe.cutsRanges, balanced, basis);
    if (!known_[id].contains(key)) known_[id][key] = choose(recipe, id, basis, balanced);
    choices[id] = known_[id][key];
    const Range cut = recipe.cutsRanges ? graph_[id].felt : kUnbounded;
    if (tensor.keptRange && choices[id].factors.empty())
      choices[id].range = {std::max(tensor.keptRange->lowest, cut.lowest),
                           std::min(tensor.keptRange->highest, cut.highest)};
    // The zero point moves both ends by up to half a step. Short of a cut, all that saturates would err
    // alike.
    Range& range = choices[id].range;
    const double step = range.width() / std::exp2(tensor.bits);
    if (cut.lowest > graph_[id].bounds.lowest && range.lowest < 0) range.lowest -= step;
    if (cut.highest < graph_[id].bounds.highest && range.highest > 0) range.highest += step;
  });

  const ById<ValueId, ValueId> heads = tiesOf(graph_, recipe);
  std::map<ValueId, Quantization> fixed;
  for (const ValueId id : choices.ids()) {
    Range& range = choices[heads[id]].range;
    range = {std::min(range.lowest, choices[id].range.lowest),
             std::max(range.highest, choices[id].range.highest)};
    const NodeId producer = graph_.graph().values[id].producer;
    if (recipe.tensors[id].bits == 0 || producer == kNone || !runsOnCodes(graph_, recipe, producer)) continue;
    if (const auto only = fixedResultOf(graph_.graph().nodes[producer],
                                        gridOf(graph_, recipe.style, recipe.tensors[id].bits)))
      fixed[heads[id]] = *only;
  }

  ById<ValueId, FittedTensor> tensors(choices.size());
  for (const ValueId id : choices.ids()) {
    if (recipe.tensors[id].bits == 0) continue;
    FittedTensor& tensor = tensors[id];
    tensor = {{gridOf(graph_, recipe.style, recipe.tensors[id].bits)}, std::move(choices[id].factors)};
    if (!recipe.style.hasStaticRanges()) continue;
    const Range range = choices[heads[id]].range;
    tensor.quantization = quantizationForRange(tensor.quantization.grid, Tensor::scalar(range.lowest),
                                               Tensor::scalar(range.highest), recipe.style.symmetric);
    if (recipe.style.powerOfTwo) tensor.quantization = withPowerOfTwoScales(tensor.quantization);
    if (!fixed.contains(heads[id])) continue;
    const auto [lowest, highest] = fixed[heads[id]].range();
    const double step = fixed[heads[id]].scale.item();
    if (range.lowest >= lowest - 2 * step && range.highest <= highest + 2 * step)
      tensor.quantization = fixed[heads[id]];
  }
  return tensors;
}

Tensor factorsAlong(const ValueFacts& value, const std::vector<float>& factors, bool inverted) {
  Shape shape(value.shape.size() - value.channelAxis, 1);
  shape[0] = std::ssize(factors);
  Tensor tensor = Tensor::of(shape, factors);
  for (float& factor : tensor.mutableValues<float>()) factor = inverted ? 1 / factor : factor;
  return tensor;
}

}  // namespace ql::repair
