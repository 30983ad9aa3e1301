#include "core/repair/plain/recipe.h"

#include <algorithm>

namespace ql::repair {

bool readsCodes(const FloatGraph& graph, const Recipe& recipe, int product, int bits) {
  const auto isNarrow = [&](int given) { return given > 0 && given <= bits; };
  const Product& facts = graph.products()[product];
  return (!facts.hasWeights() || isNarrow(recipe.weights[product].bits)) &&
         std::ranges::all_of(facts.operands, [&](ValueId id) { return isNarrow(recipe.tensors[id].bits); });
}

bool runsOnCodes(const FloatGraph& graph, const Recipe& recipe, NodeId id) {
  const Node& node = graph.graph().nodes[id];
  if (!recipe.style.hasStaticRanges() || !takesCodes(node)) return false;
  const auto holdsCodes = [&](ValueId value) {
    return value == kNone || !graph[value].isFloat || graph.graph().values[value].constant ||
           recipe.tensors[value].isRoundedForAll();
  };
  if (!std::ranges::all_of(node.outputs, holdsCodes)) return false;
  const int product = graph.productAt(id);
  if (product != kNone) return readsCodes(graph, recipe, product, recipe.style.bits);
  return std::ranges::all_of(node.inputs, holdsCodes) && std::ranges::any_of(node.inputs, [&](ValueId value) {
           return value != kNone && graph[value].isActivation;
         });
}

std::optional<DType> codesAtPort(const FloatGraph& graph, const Style& style, ValueId value) {
  for (const auto* ports : {&style.inputs, &style.outputs}) {
    for (const Port& port : *ports) {
      if (port.value == value && graph[value].isFloat && port.type && isInteger(*port.type)) return port.type;
    }
  }
  return std::nullopt;
}

Cost costOf(const FloatGraph& graph, const Recipe& recipe) {
  const Style& style = recipe.style;
  Cost cost;
  for (int index = 0; index < graph.products().size(); ++index) {
    const Product& product = graph.products()[index];
    const double share = product.work / std::max(graph.work(), 1.0);
    bool isNarrow = readsCodes(graph, recipe, index, style.bits);
    int bits = recipe.weights[index].bits > 0 ? recipe.weights[index].storedBits : 32;
    if (style.spelling == Spelling::Half) bits = recipe.inHalf[product.node] ? 16 : 32;
    if (style.spelling >= Spelling::WeightOnly) isNarrow = bits < 32;
    if (graph.isTfLite() && style.hasStaticRanges()) isNarrow = runsOnCodes(graph, recipe, product.node);
    if (product.hasWeights()) cost.weightBytes += graph.weightsOf(product).size() * bits / 8;
    if (const std::int64_t block = recipe.weights[index].blockSize; block > 0)
      cost.weightBytes += graph.weightsOf(product).size() / block * 4;

    const TensorRecipe& result = recipe.tensors[product.result];
    const bool needsRoundedResult = style.hasStaticRanges() && product.kind == Product::Kind::Convolution;
    if (!isNarrow) {
      cost.widened += share;
    } else if (needsRoundedResult && (!result.isRoundedForAll() || result.bits > style.bits)) {
      cost.unfused += share;
    }
  }
  cost.integersOnly = graph.isTfLite();
  for (const NodeId id : graph.graph().nodes.ids()) {
    const ValueId result = graph.graph().nodes[id].outputs.front();
    if (cost.integersOnly && result != kNone && graph[result].isActivation)
      cost.integersOnly = runsOnCodes(graph, recipe, id);
  }
  return cost;
}

}  // namespace ql::repair
