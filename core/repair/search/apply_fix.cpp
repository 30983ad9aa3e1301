#include "core/repair/search/apply_fix.h"

#include <algorithm>

namespace ql::repair {
namespace {

constexpr std::int64_t kOpsetOfChannelScales = 13;

bool givePerChannelScales(const FloatGraph& graph, Recipe& recipe) {
  const auto& opsets = graph.model().file->opsets;
  if (!graph.isTfLite() && opsets.at("") < kOpsetOfChannelScales) return false;
  bool changed = false;
  for (std::size_t index = 0; index < recipe.weights.size(); ++index) {
    const Product& product = graph.products()[index];
    WeightRecipe& weights = recipe.weights[index];
    const bool hasChannels =
        product.kind == Product::Kind::Table ? !graph.isTfLite() : product.resultAxis != kNone;
    if (weights.bits > 0 && weights.bits <= 8 && hasChannels && !weights.perChannel)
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

void applyAt(FixKind kind, ValueId id, const FloatGraph& graph, Recipe& recipe) {
  TensorRecipe& tensor = recipe.tensors[id];
  const NodeId node = graph.graph().values[id].producer;
  const int product = node == kNone ? kNone : graph.productAt(node);
  if (kind == FixKind::FloatTensors) tensor = {};
  if (kind == FixKind::WiderTensors && tensor.bits > 0) tensor.bits = 16;
  if (kind == FixKind::WiderWeights) recipe.weights[product].bits = recipe.weights[product].storedBits = 8;
  if (kind != FixKind::FloatNodes) return;
  recipe.inHalf[node] = false;
  if (product != kNone) recipe.weights[product] = {};
}

}  // namespace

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
      const bool changes = anyTensor([&](ValueId id) { return recipe.tensors[id].keptRange.has_value(); });
      for (TensorRecipe& tensor : recipe.tensors) tensor.keptRange.reset();
      return changes;
    }
    case FixKind::CutRanges:
      return recipe.cutsRanges = recipe.style.hasStaticRanges() && anyTensor([&](ValueId id) {
                                   const ValueFacts& facts = graph[id];
                                   return facts.felt.lowest > facts.bounds.lowest ||
                                          facts.felt.highest < facts.bounds.highest;
                                 });
    case FixKind::PerChannel:
      return givePerChannelScales(graph, recipe);
    case FixKind::ProductsOnly:
      return roundOnlyAroundProducts(graph, recipe);
    case FixKind::Balance:
      return recipe.balances = anyTensor([&](ValueId id) { return graph[id].channelAxis != kNone; });
    case FixKind::ErrorFeedback:
      return recipe.feedsBack = hasWeightCodes;
    case FixKind::BiasCorrection:
      return recipe.correctsBiases = hasWeightCodes;
    default:
      if (fix.kind < FixKind::WiderWeights) return false;
      for (const std::string& name : fix.tensors)
        applyAt(fix.kind, graph.graph().findValue(name), graph, recipe);
      return !fix.tensors.empty();
  }
}

}  // namespace ql::repair
