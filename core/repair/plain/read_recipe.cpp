#include "core/repair/plain/read_recipe.h"

#include <algorithm>
#include <bit>

#include <set>
#include "core/analysis/fixes/places.h"
#include "core/base/error.h"
#include "core/match/interfaces.h"

namespace ql::repair {
namespace {

Recipe emptyRecipe(const FloatGraph& graph, Style style) {
  Recipe recipe{.style = std::move(style)};
  recipe.tensors.resize(graph.graph().values.size());
  recipe.weights.resize(graph.products().size());
  recipe.inHalf.resize(graph.graph().nodes.size());
  return recipe;
}

/// A tensor that was only moved or chosen from is on its input's grid, whether or not it is a layer.
void spreadAcrossMoves(const FloatGraph& graph, Recipe& recipe) {
  const auto& nodes = graph.graph().nodes;
  for (const NodeId id : nodes.ids().reversed()) {
    const ValueId input = inputOf(nodes[id], 0);
    if (!onlyMoves(nodes[id]) || recipe.tensors[input].bits > 0) continue;
    const bool isSoleReader = graph.graph().values[input].consumers.size() == 1 && !graph[input].isOutput;
    if (graph.isTfLite() && isSoleReader) recipe.tensors[input] = recipe.tensors[nodes[id].outputs[0]];
  }
  for (const Node& node : nodes) {
    if (!sharesScale(node)) continue;
    const auto read =
        std::ranges::find_if(node.inputs, [&](ValueId id) { return id != kNone && graph[id].isActivation; });
    for (const ValueId output : node.outputs) {
      if (read != node.inputs.end() && output != kNone && graph[output].isActivation &&
          recipe.tensors[output].bits == 0)
        recipe.tensors[output] = recipe.tensors[*read];
    }
  }
}

void roundOperands(const Product& product, Recipe& recipe) {
  for (const ValueId operand : product.operands) {
    if (recipe.tensors[operand].bits == 0)
      recipe.tensors[operand] = {.bits = recipe.style.bits, .forProductsOnly = true};
  }
}

/// The layer that a node of the float graph is part of, or kNone.
int layerOfNodeIn(const FloatGraph& graph, const Comparison& comparison, const Node& node) {
  const Graph& reference = comparison.models.reference->graph();
  const ValueId result = reference.findValue(graph.graph().values[node.outputs.front()].name);
  const NodeId own = result == kNone ? kNone : reference.values[result].producer;
  return own == kNone ? kNone : comparison.layerOfNode.reference[own];
}

class RecipeReader {
 public:
  RecipeReader(const FloatGraph& graph, const Comparison& comparison)
      : graph_(graph), comparison_(comparison), quantized_(*comparison.models.quantized) {}

  Recipe read() {
    for (const Quantizer& quantizer : quantized_.quantizers) {
      const Grid& grid = quantizer.quantization.grid;
      if (isFloat(grid.codeType) && grid.codeType != DType::Float16)
        refuse("a model that rounds to {} cannot be repaired", grid.typeName());
      // The written model would have other operators than its toolchain expects.
      for (const NodeId id : quantizer.nodes) {
        const Node& node = quantized_.graph().nodes[id];
        if (!node.domain.empty() && node.domain != "com.microsoft")
          refuse("a model with the operator {} cannot be written", node.op);
      }
    }
    for (const Quantizer& quantizer : quantized_.quantizers) {
      if (quantizer.subject == Quantized::Activation && isInteger(quantizer.quantization.grid.codeType) &&
          !quantizer.doesNothing())
        readingCodes_.insert(quantizer.readers.begin(), quantizer.readers.end());
    }
    usualActivation_ = mostCommon(Quantized::Activation);
    usualWeights_ = mostCommon(Quantized::Weight);
    if (usualActivation_ == nullptr && usualWeights_ == nullptr)
      refuse("nothing in it is quantized. To have it quantized, give the float model alone");
    recipe_ = emptyRecipe(graph_, readStyle());
    readPorts();
    if (recipe_.style.spelling == Spelling::Half) {
      readHalves();
      return std::move(recipe_);
    }
    if (recipe_.style.hasStaticRanges()) readActivations();
    for (int index = 0; index < graph_.products().size(); ++index) readProduct(index);
    return std::move(recipe_);
  }

 private:
  const Quantizer* mostCommon(Quantized subject) const {
    std::map<std::pair<std::string, bool>, std::vector<const Quantizer*>> alike;
    for (const Quantizer& quantizer : quantized_.quantizers) {
      if (quantizer.subject == subject && !quantizer.doesNothing())
        alike[{quantizer.quantization.grid.typeName(), quantizer.dynamic}].push_back(&quantizer);
    }
    // Integers say more of a model's kind than the float16 around them.
    const auto most = std::ranges::max_element(alike, {}, [](const auto& each) {
      return std::pair(isInteger(each.second.front()->quantization.grid.codeType), each.second.size());
    });
    return most == alike.end() ? nullptr : most->second.front();
  }

  bool hasOperator(std::string_view start) const {
    return std::ranges::any_of(quantized_.graph().nodes,
                               [&](const Node& node) { return node.op.starts_with(start); });
  }

  Style readStyle() const {
    Style style{.spelling = Spelling::WeightOnly, .packedProducts = hasOperator("MatMulNBits")};
    // Before that opset, no standard operator has blocks.
    if (const auto& opsets = graph_.model().file->opsets; opsets.contains("") && opsets.at("") < 21)
      style.packedProducts = true;
    const bool hasIntegerWeights =
        usualWeights_ != nullptr && isInteger(usualWeights_->quantization.grid.codeType);
    style.unsignedWeights =
        hasIntegerWeights && usualWeights_->quantization.grid.lowest >= 0 && !graph_.isTfLite();
    if (usualActivation_ == nullptr || isFloat(usualActivation_->quantization.grid.codeType)) {
      if (!hasIntegerWeights && !graph_.isTfLite()) style.spelling = Spelling::Half;
      return style;
    }
    style.spelling =
        hasOperator("QLinear") || hasOperator("QGemm") ? Spelling::IntegerOperators : Spelling::Static;
    if (usualActivation_->dynamic) style.spelling = Spelling::Dynamic;
    style.bits = usualActivation_->quantization.grid.bits() > 8 ? 16 : 8;
    style.signedCodes = usualActivation_->quantization.grid.lowest < 0 || graph_.isTfLite();
    // On x86 without VNNI, products of uint8 and int8 saturate, and all the more once ranges are well used.
    style.unsignedWeights =
        style.unsignedWeights || (style.spelling != Spelling::Static && !style.signedCodes);
    const auto allRangesAre = [&](bool (Quantizer::*holds)() const) {
      return std::ranges::all_of(quantized_.quantizers, [&](const Quantizer& quantizer) {
        return quantizer.subject != Quantized::Activation || (quantizer.*holds)();
      });
    };
    // Scales of 1 that no data set are powers of two by accident, so the weights must agree.
    style.powerOfTwo =
        allRangesAre(&Quantizer::powerOfTwo) && hasIntegerWeights && usualWeights_->powerOfTwo();
    style.symmetric = graph_.isTfLite() ? style.bits > 8 : allRangesAre(&Quantizer::symmetric);
    return style;
  }

  ValueId valueFor(ValueId ofReference) const {
    return graph_.graph().findValue(comparison_.models.reference->graph().values[ofReference].name);
  }

  void readPorts() {
    const DataFlow reference(*comparison_.models.reference->plan);
    const DataFlow quantized(*quantized_.plan);
    const InputAdapter adapter({&reference, &quantized});
    const auto portFor = [&](ValueId ofReference, ValueId own) {
      const Value& value = quantized_.graph().values[own];
      return Port{valueFor(ofReference), value.name, value.type};
    };
    if (adapter.pairs().size() != graph_.graph().inputs.size())
      refuse("it has fewer inputs than the reference");
    for (const ValueId input : quantized_.graph().inputs) {
      const auto pair = std::ranges::find(adapter.pairs(), SlotId(input), &Sided<SlotId>::quantized);
      recipe_.style.inputs.push_back(portFor(reference.plan().valueAt(pair->reference), input));
    }
    const std::vector<ValueId>& outputs = quantized_.graph().outputs;
    for (std::size_t position = 0; position < outputs.size(); ++position) {
      auto paired = std::ranges::find(comparison_.outputs, outputs[position],
                                      [](const OutputResult& output) { return output.values.quantized; });
      // An output that cannot be computed has no partner yet.
      if (paired == comparison_.outputs.end() && outputs.size() == comparison_.outputs.size())
        paired = comparison_.outputs.begin() + static_cast<std::ptrdiff_t>(position);
      if (paired != comparison_.outputs.end())
        recipe_.style.outputs.push_back(portFor(paired->values.reference, outputs[position]));
    }
    for (const ValueId output : graph_.graph().outputs) {
      if (std::ranges::count(recipe_.style.outputs, output, &Port::value) == 0)
        refuse("it lacks the reference's output '{}'", graph_.graph().values[output].name);
    }
  }

  const LayerResult* layerOf(const Node& node) const {
    const int layer = layerOfNodeIn(graph_, comparison_, node);
    return layer == kNone ? nullptr : &comparison_.layers[layer];
  }

  void readHalves() {
    for (const NodeId id : graph_.graph().nodes.ids()) {
      const Node& node = graph_.graph().nodes[id];
      const bool readsFloats = std::ranges::any_of(
          node.inputs, [&](ValueId input) { return input != kNone && graph_[input].isFloat; });
      if (!readsFloats || !takesHalves(node) || node.outputs.front() == kNone) continue;
      const LayerResult* layer = layerOf(node);
      const NodeId partner = layer == nullptr ? kNone : layer->mainNode.quantized;
      recipe_.inHalf[id] =
          partner == kNone ||
          comparison_.types.quantized[quantized_.graph().nodes[partner].outputs.front()] != DType::Float32;
    }
  }

  void readActivations() {
    for (const LayerResult& layer : comparison_.layers) {
      const Quantizer* quantizer = comparison_.quantizerAt(layer.quantizer);
      const ValueId id = valueFor(layer.values.reference);
      if (quantizer == nullptr || id == kNone || !graph_[id].isActivation || quantizer->doesNothing() ||
          isFloat(quantizer->quantization.grid.codeType))
        continue;
      TensorRecipe& tensor = recipe_.tensors[id];
      tensor.bits =
          graph_.isTfLite() ? recipe_.style.bits : (quantizer->quantization.grid.bits() > 8 ? 16 : 8);
      if (quantizer->subject != Quantized::Activation || !quantizer->quantization.perTensor() ||
          layer.rescaled)
        continue;
      const auto [lowest, highest] = quantizer->quantization.range();
      if (std::isfinite(static_cast<float>(highest - lowest))) tensor.keptRange = {lowest, highest};
    }
    for (const ValueId id : graph_.graph().values.ids()) {
      if (codesAtPort(graph_, recipe_.style, id) && recipe_.tensors[id].bits == 0)
        recipe_.tensors[id].bits = recipe_.style.bits;
    }
    spreadAcrossMoves(graph_, recipe_);
  }

  bool hasWideRange(const Quantizer& ofWeights) const {
    return std::ranges::any_of(comparison_.findings, [&](const Finding& finding) {
      if (finding.layer == kNone ||
          std::ranges::count(finding.fixes, FixKind::FitWeightScales, &Fix::kind) == 0)
        return false;
      const auto& weights = comparison_.layers[finding.layer].weights;
      return weights && comparison_.quantizerAt(weights->quantizer) == &ofWeights;
    });
  }

  /// Tools keep narrower codes in bytes.
  int bitsUsedBy(const Quantizer& quantizer) const {
    const int bits = quantizer.quantization.grid.bits();
    const Tensor codes = constantOrAbsent(*quantized_.plan, quantizer.slot);
    // The extremes of a few codes say little, and those of a range that is too wide are a fault.
    if (bits != 8 || codes.type() != DType::Int8 || !codes || !quantizer.symmetric() ||
        hasWideRange(quantizer))
      return bits;
    const auto [lowest, highest] = std::ranges::minmax(codes.values<std::int8_t>());
    const auto largest = static_cast<unsigned>(std::max(-lowest - 1, +highest));
    const bool fillsGrid = std::has_single_bit(largest + 1) || largest == 64;
    return fillsGrid && largest > 0 ? static_cast<int>(std::bit_width(largest - (largest == 64 ? 1 : 0))) + 1
                                    : bits;
  }

  void readProduct(int index) {
    const Product& product = graph_.products()[index];
    const LayerResult* layer = layerOf(graph_.nodeOf(product));
    const bool isKnown = layer != nullptr && layer->weights;
    const Quantizer* quantizer = isKnown ? comparison_.quantizerAt(layer->weights->quantizer) : usualWeights_;
    // A rounding that only products see makes no layer.
    if (recipe_.style.hasStaticRanges() && layer != nullptr &&
        readingCodes_.contains(layer->mainNode.quantized))
      roundOperands(product, recipe_);
    if (!product.hasWeights() || quantizer == nullptr || quantizer->doesNothing()) return;
    const Quantization& given = quantizer->quantization;
    WeightRecipe& weights = recipe_.weights[index];
    const bool isHalf = isFloat(given.grid.codeType);
    if (isHalf && recipe_.style.hasStaticRanges()) return;
    weights = {
        .bits = isHalf ? 16 : std::min(8, bitsUsedBy(*quantizer)),
        .storedBits = isHalf ? 16 : (given.grid.bits() <= 4 ? 4 : 8),
        .perChannel = given.scale.size() > 1 && (product.kind != Product::Kind::Table || !graph_.isTfLite()),
        .symmetric = given.grid.bits() >= 8 || quantizer->symmetric() || graph_.isTfLite()};
    if (product.kind == Product::Kind::Dense && product.resultAxis != kNone && !graph_.isTfLite())
      weights.blockSize = given.grid.blockSize;
    if (recipe_.style.spelling == Spelling::Dynamic && !isHalf && product.kind != Product::Kind::Transposed)
      roundOperands(product, recipe_);
    // Where the quantized model could not be followed, it is taken to be like the rest.
    if (recipe_.style.hasStaticRanges() && (!isKnown || layer->samples == 0)) {
      roundOperands(product, recipe_);
      TensorRecipe& result = recipe_.tensors[product.result];
      result.bits = std::max(result.bits, recipe_.style.bits);
    }
  }

  const FloatGraph& graph_;
  const Comparison& comparison_;
  const OpenModel& quantized_;
  const Quantizer* usualActivation_ = nullptr;
  const Quantizer* usualWeights_ = nullptr;
  std::set<NodeId> readingCodes_;  ///< The quantized model's nodes that read a rounded activation.
  Recipe recipe_;
};

}  // namespace

Recipe recipeOf(const FloatGraph& graph, const Comparison& comparison) {
  return inContext(comparison.models.quantized->file->path,
                   [&] { return RecipeReader(graph, comparison).read(); });
}

Fix inFloatGraph(Fix fix, const FloatGraph& graph, const Comparison& comparison) {
  if (fix.tensors.empty() && fix.kind < FixKind::TensorScheme) return fix;
  const std::vector<int> layers = FixPlaces(comparison).layersOf(fix);
  const Graph& plain = graph.graph();
  std::set<ValueId> places;
  for (const int layer : layers)
    places.insert(plain.findValue(comparison.nameOf(comparison.layers[layer], Side::Reference)));
  const std::set<int> chosen(layers.begin(), layers.end());
  for (const Node& node : plain.nodes) {
    if (node.outputs.front() != kNone && chosen.contains(layerOfNodeIn(graph, comparison, node)))
      places.insert(node.outputs.front());
  }
  places.erase(kNone);
  require(!places.empty(), "the fix {} names no layer of {}", nameOf(fix.kind),
          comparison.models.reference->file->path);
  fix.tensors.clear();
  for (const ValueId id : places) fix.tensors.push_back(plain.values[id].name);
  return fix;
}

Recipe plainRecipe(const FloatGraph& graph) {
  Recipe recipe = emptyRecipe(graph, {});
  const Graph& plain = graph.graph();
  for (const ValueId id : plain.inputs)
    recipe.style.inputs.push_back({id, plain.values[id].name, plain.values[id].type});
  for (const ValueId id : plain.outputs)
    recipe.style.outputs.push_back({id, plain.values[id].name, plain.values[id].type});
  for (const Node& node : plain.nodes) {
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *ids) {
        if (takesCodes(node) && id != kNone && graph[id].isActivation) recipe.tensors[id].bits = 8;
      }
    }
  }
  for (int index = 0; index < graph.products().size(); ++index) {
    const Product& product = graph.products()[index];
    if (product.hasWeights())
      recipe.weights[index] = {.bits = 8, .perChannel = product.kind != Product::Kind::Table};
    if (const ValueId raw = graph.nodeOf(product).outputs[0]; raw != product.result) recipe.tensors[raw] = {};
  }
  return recipe;
}

}  // namespace ql::repair
