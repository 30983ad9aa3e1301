#include "core/repair/search/apply_fix.h"

#include <algorithm>

namespace ql::repair {
namespace {

constexpr std::int64_t kOpsetOfChannelScales = 13;

bool isAmong(const Fix& fix, const FloatGraph& graph, ValueId id) {
  return fix.tensors.empty() || std::ranges::count(fix.tensors, graph.graph().values[id].name) > 0;
}

bool givePerChannelScales(const Fix& fix, const FloatGraph& graph, Recipe& recipe) {
  const auto& opsets = graph.model().file->opsets;
  if (!graph.isTfLite() && opsets.at("") < kOpsetOfChannelScales) return false;
  bool changed = false;
  for (std::size_t index = 0; index < recipe.weights.size(); ++index) {
    const Product& product = graph.products()[index];
    WeightRecipe& weights = recipe.weights[index];
    const bool hasChannels =
        product.kind == Product::Kind::Table ? !graph.isTfLite() : product.resultAxis != kNone;
    if (weights.bits > 0 && weights.bits <= 8 && hasChannels && !weights.perChannel &&
        isAmong(fix, graph, graph.nodeOf(product).outputs[0]))
      changed = weights.perChannel = true;
  }
  return changed;
}

bool roundOnlyAroundProducts(const FloatGraph& graph, Recipe& recipe) {
  if (!recipe.style.hasStaticRanges()) return false;
  ById<ValueId, bool> isNeeded(recipe.tensors.size());
  for (const Product& product : graph.products()) {
    // These compute on integers only if their result is rounded too.
    const bool needsIt = graph.isTfLite() || product.kind == Product::Kind::Convolution ||
                         (recipe.style.spelling == Spelling::IntegerOperators && product.hasWeights());
    const ValueId raw = graph.nodeOf(product).outputs[0];
    if (needsIt) isNeeded[recipe.tensors[product.result].bits > 0 ? product.result : raw] = true;
  }
  bool changed = false;
  for (const ValueId id : recipe.tensors.ids()) {
    TensorRecipe& tensor = recipe.tensors[id];
    if (!tensor.isRoundedForAll() || isNeeded[id] || !isFreeToChange(graph, recipe, id)) continue;
    changed =
        changed || graph[id].isOutput || graph[id].readers.size() < graph.graph().values[id].consumers.size();
    tensor.forProductsOnly = true;
    if (graph[id].readers.empty()) tensor = {};
  }
  return changed;
}

void applyToTensor(const Fix& fix, TensorRecipe& tensor) {
  if (fix.kind == FixKind::FloatTensors) tensor = {};
  if (fix.kind == FixKind::WiderTensors) tensor.bits = 16;
  if (fix.kind != FixKind::TensorScheme) return;
  tensor.bits = fix.scheme->bits;
  tensor.keptRange = {fix.range->first, fix.range->second};
}

void applyToWeights(const Fix& fix, const FloatGraph& graph, const Style& style, WeightRecipe& weights) {
  if (fix.kind == FixKind::FloatNodes) weights = {};
  if (weights.bits == 0 || weights.bits > 8) return;
  if (fix.kind == FixKind::WiderWeights) weights.bits = weights.storedBits = 8;
  if (fix.kind == FixKind::SmallerBlocks) weights.blockSize = smallerBlocksOf(weights);
  if (fix.kind != FixKind::WeightScheme) return;
  weights.bits = fix.scheme->bits;
  if (weights.bits > weights.storedBits) weights.storedBits = 8;
  weights.perChannel = fix.scheme->perChannel &&
                       (graph.isTfLite() || graph.model().file->opsets.at("") >= kOpsetOfChannelScales);
  // Integer kernels take no zero point for their weights.
  weights.symmetric = fix.scheme->symmetric || graph.isTfLite() || style.spelling != Spelling::WeightOnly;
}

void applyAt(const Fix& fix, ValueId id, const FloatGraph& graph, Recipe& recipe) {
  if (recipe.tensors[id].bits > 0 && isFreeToChange(graph, recipe, id))
    applyToTensor(fix, recipe.tensors[id]);
  const NodeId node = graph.graph().values[id].producer;
  if (node == kNone) return;
  if (fix.kind == FixKind::FloatNodes) recipe.inHalf[node] = false;
  if (const int product = graph.productAt(node); product != kNone)
    applyToWeights(fix, graph, recipe.style, recipe.weights[product]);
}

}  // namespace

std::int64_t smallerBlocksOf(const WeightRecipe& weights) {
  constexpr std::int64_t kUsualBlock = 32;
  // MatMulNBits takes none smaller.
  constexpr std::int64_t kSmallestBlock = 16;
  if (weights.bits >= 7 || weights.blockSize <= kSmallestBlock) return weights.blockSize;
  return weights.blockSize > kUsualBlock ? kUsualBlock : kSmallestBlock;
}

bool isFreeToChange(const FloatGraph& graph, const Recipe& recipe, ValueId id) {
  return !codesAtPort(graph, recipe.style, id);
}

bool apply(const Fix& fix, const FloatGraph& graph, Recipe& recipe) {
  const auto anyTensor = [&](const std::function<bool(ValueId)>& holds) {
    for (const ValueId id : recipe.tensors.ids()) {
      if (recipe.tensors[id].bits > 0 && holds(id)) return true;
    }
    return false;
  };
  const bool hasWeightCodes = std::ranges::any_of(
      recipe.weights, [](const WeightRecipe& weights) { return weights.bits > 0 && weights.bits <= 8; });
  switch (fix.kind) {
    case FixKind::NewRanges: {
      bool changes = false;
      for (const ValueId id : recipe.tensors.ids()) {
        if (!recipe.tensors[id].keptRange || !isAmong(fix, graph, id)) continue;
        recipe.tensors[id].keptRange.reset();
        changes = changes || recipe.tensors[id].bits > 0;
      }
      return changes;
    }
    case FixKind::CutRanges:
      return recipe.cutsRanges = recipe.style.hasStaticRanges() && anyTensor([&](ValueId id) {
                                   const ValueFacts& facts = graph[id];
                                   return facts.felt.lowest > facts.bounds.lowest ||
                                          facts.felt.highest < facts.bounds.highest;
                                 });
    case FixKind::PerChannel:
      return givePerChannelScales(fix, graph, recipe);
    case FixKind::ProductsOnly:
      return roundOnlyAroundProducts(graph, recipe);
    case FixKind::Balance:
      return recipe.balances = anyTensor([&](ValueId id) { return graph[id].channelAxis != kNone; });
    case FixKind::ErrorFeedback:
      return recipe.feedsBack = hasWeightCodes;
    case FixKind::BiasCorrection:
      return recipe.correctsBiases = hasWeightCodes;
    default:
      if (fix.kind < FixKind::TensorScheme) return false;
      for (const std::string& name : fix.tensors) applyAt(fix, graph.graph().findValue(name), graph, recipe);
      return !fix.tensors.empty();
  }
}

}  // namespace ql::repair
