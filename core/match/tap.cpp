#include "core/match/tap.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The order of each of a Sighting's glimpses.
std::array<Ints, 3> glimpsedOrders(int rank) {
  return {Ints(), orderFor(Layout::ChannelsFirst, rank), orderFor(Layout::ChannelsLast, rank)};
}

Shape permuted(const Shape& shape, const Ints& order) {
  Shape result = shape;
  for (std::size_t axis = 0; axis < order.size(); ++axis) result[axis] = shape[order[axis]];
  return result;
}

Shape withoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Where an axis stands once those of length 1 are left out.
std::int64_t placeAmongLongAxes(const Shape& shape, std::int64_t axis) {
  return std::count_if(shape.begin(), shape.begin() + std::max<std::int64_t>(axis, 0),
                       [](std::int64_t length) { return length != 1; });
}

}  // namespace

Tensor Tap::real(const Tensor& held) const {
  return codes && held.type() != DType::Float32 ? dequantize(held, *codes) : toFloat(held);
}

Tap tapAt(const Anatomy& model, SlotId slot) { return {.slot = slot, .codes = model.flow().codesIn(slot)}; }

Tensor TapPair::aligned(const Tensor& quantized, const Shape& reference) const {
  const Tensor real = taps.quantized.real(quantized);
  const Tensor ordered = (order.empty() ? real : transpose(real, order)).reshaped(reference);
  return factors ? binary(BinaryOp::Div, ordered, factors) : ordered;
}

Shape TapPair::alignedShape(const Shape& quantized) const { return permuted(quantized, order); }

Tensor TapPair::unaligned(const Tensor& plain, const Shape& shape) const {
  const Tensor reference = factors ? binary(BinaryOp::Mul, plain, factors) : plain;
  if (order.empty()) return reference.reshaped(shape);
  Ints inverse(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis)
    inverse[order[axis]] = static_cast<std::int64_t>(axis);
  return transpose(reference.reshaped(permuted(shape, order)), inverse);
}

std::optional<TapPair> pairTaps(const Sided<const Anatomy*>& models, Sided<SlotId> slots) {
  TapPair pair{
      .taps = {tapAt(*models.reference, slots.reference), tapAt(*models.quantized, slots.quantized)}};
  const Sighting* reference = models.reference->sighting(slots.reference);
  const Sighting* quantized = models.quantized->sighting(slots.quantized);
  if (reference == nullptr || quantized == nullptr) return pair;
  if (elementCount(reference->shape) != elementCount(quantized->shape)) return std::nullopt;

  // The shape rules an order in or out. Where several fit, as with 16 channels of 16x16, the place of
  // the channel axis decides, unless the values clearly say otherwise.
  const int rank = static_cast<int>(quantized->shape.size());
  const auto orders = glimpsedOrders(rank);
  const int channelAxis = models.quantized->channelAxisOf(slots.quantized);
  double bestScore = -1;
  for (std::size_t index = 0; index < (rank >= 3 ? orders.size() : 1); ++index) {
    const Ints& order = orders[index];
    const Shape shape = permuted(quantized->shape, order);
    const std::int64_t axis =
        order.empty() ? channelAxis : std::ranges::find(order, channelAxis) - order.begin();
    const bool shapeFits = withoutOnes(shape) == withoutOnes(reference->shape);
    const bool channelsMeet =
        placeAmongLongAxes(shape, axis) ==
        placeAmongLongAxes(reference->shape, models.reference->channelAxisOf(slots.reference));
    const double likeness =
        std::max(0.0, correlation(reference->glimpses->at(0), quantized->glimpses->at(index)));
    const double score =
        (shapeFits ? 0.6 : 0) + (channelsMeet ? 0.3 : 0) + (order.empty() ? 0.05 : 0) + likeness;
    if (score > bestScore) {
      bestScore = score;
      pair.order = order;
      pair.orderIsSure = shapeFits || likeness > 0.7;
    }
  }
  return pair;
}

double glimpsedError(const Sided<const Anatomy*>& models, const TapPair& pair) {
  Sided<Tensor> values;
  for (const Side side : kSides) {
    const Tap& tap = pair.taps[side];
    const Sighting* seen = models[side]->sighting(tap.slot);
    if (seen == nullptr || (tap.codes && !tap.codes->perTensor())) return 1;
    const auto orders = glimpsedOrders(static_cast<int>(seen->shape.size()));
    const auto index = side == Side::Reference ? 0 : std::ranges::find(orders, pair.order) - orders.begin();
    values[side] = tap.real(Tensor::list(seen->glimpses->at(index)));
  }
  double errors = 0;
  double sizes = 0;
  for (std::int64_t i = 0; i < values.reference.size(); ++i) {
    errors += std::pow(values.reference.at(i) - values.quantized.at(i), 2);
    sizes += std::pow(values.reference.at(i), 2) + std::pow(values.quantized.at(i), 2);
  }
  return sizes > 0 && std::isfinite(sizes) ? errors / sizes : 1;
}

}  // namespace ql
