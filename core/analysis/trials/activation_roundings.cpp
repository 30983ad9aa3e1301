#include "core/analysis/trials/activation_roundings.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/rounding/quantize.h"

namespace ql {
namespace {

/// Operators to which quantizers give one range on both sides.
bool keepsRange(const std::string& kind) {
  static const std::set<std::string> kinds{"AveragePool", "MaxPool",      "Concat",      "Resize", "Slice",
                                           "Split",       "Gather",       "Clip",        "Expand", "Tile",
                                           "ReduceMax",   "DepthToSpace", "SpaceToDepth"};
  return kinds.contains(kind);
}

void tieTogether(std::vector<ActivationRounding>& roundings, int first, int second) {
  if (first == second) return;
  for (ActivationRounding& rounding : roundings) {
    if (rounding.tie == second) rounding.tie = first;
  }
}

}  // namespace

bool ActivationRounding::hasPlainRange() const {
  const Quantization& quantization = quantizer->quantization;
  return quantization.perTensor() && !isFloat(quantization.grid.codeType) && !quantizer->doesNothing() &&
         std::isnormal(quantization.scale.item());
}

Range ActivationRounding::range() const {
  const auto [lowest, highest] = quantizer->quantization.range();
  return {lowest, highest};
}

std::vector<ActivationRounding> findActivationRoundings(const PreparedPair& pair) {
  const Anatomy& model = pair.anatomy(Side::Quantized);
  std::vector<ActivationRounding> roundings;
  std::map<int, std::vector<std::size_t>> inGroup;
  for (const Quantizer& quantizer : pair.models().quantized->quantizers) {
    const int layer = pair.matching().layerOfSlot.quantized[quantizer.slot];
    const bool isInput =
        std::ranges::count(model.plan().graph().inputs, model.flow().originOf(quantizer.slot)) > 0;
    const bool changeable =
        quantizer.step == kNone ? isInput : rounds(model.plan().step(quantizer.step).meaning.role);
    if (layer == kNone || quantizer.subject != Quantized::Activation || quantizer.insideOperator ||
        !changeable)
      continue;
    const auto [group, stage] = model.placeOf(quantizer.slot);
    const auto own = static_cast<int>(roundings.size());
    roundings.push_back({.quantizer = &quantizer,
                         .layer = layer,
                         .roundsLayer = stage == pair.matching().layers[layer].lastStage.quantized,
                         .tie = own});

    std::vector<int> neighbours{group};
    if (const Group& mine = model.groups()[group]; keepsRange(mine.kind))
      neighbours.insert(neighbours.end(), mine.inputs.begin(), mine.inputs.end());
    for (const int neighbour : neighbours) {
      for (const std::size_t earlier : inGroup[neighbour]) {
        if (!sameRounding(roundings[earlier].quantizer->quantization, quantizer.quantization)) continue;
        roundings[own].inherited =
            roundings[own].inherited || neighbour != group || roundings[earlier].inherited;
        if (roundings[own].tie == own) {
          roundings[own].tie = roundings[earlier].tie;
        } else {
          tieTogether(roundings, roundings[own].tie, roundings[earlier].tie);
        }
      }
    }
    inGroup[group].push_back(own);
  }
  return roundings;
}

Patch reround(const PreparedPair& pair, const ActivationRounding& rounding,
              std::optional<Quantization> quantization, Tensor gain) {
  const Layer& layer = pair.matching().layers[rounding.layer];
  const auto change = std::make_shared<const Change>(
      Change{.rounding = Rerounding{rounding.roundsLayer ? layer.absorbedClamp : Bounds(),
                                    layer.order.empty() ? layer.factors : Tensor(), std::move(gain),
                                    std::move(quantization)}});
  if (rounding.quantizer->step != kNone) return {.steps = {{rounding.quantizer->step, change}}};
  return {.inputs = {{pair.anatomy(Side::Quantized).flow().originOf(rounding.quantizer->slot), change}}};
}

Quantization refit(const Quantizer& quantizer, const Histogram& values) {
  const Grid& grid = quantizer.quantization.grid;
  const bool symmetric = quantizer.symmetric();
  // With few levels, covering the last outlier costs more than it saves.
  const Range range =
      chooseRange(values, {.method = grid.bits() < 8 ? RangeMethod::LeastSquares : RangeMethod::MinMax,
                           .steps = grid.highest - grid.lowest,
                           .symmetric = symmetric});
  Quantization fitted =
      quantizationForRange(grid, Tensor::scalar(range.lowest), Tensor::scalar(range.highest), symmetric);
  return symmetric && quantizer.powerOfTwo() ? withPowerOfTwoScales(fitted) : fitted;
}

Quantization withPowerOfTwoScales(Quantization quantization) {
  quantization.scale =
      mapElements(quantization.scale, [](auto scale) { return std::exp2(std::ceil(std::log2(scale))); });
  return quantization;
}

}  // namespace ql
