#pragma once

#include "core/match/groups.h"
#include "core/match/sided.h"

namespace ql {

/// A slot to measure at, and how to read it.
struct Tap {
  SlotId slot = kNone;
  std::optional<Quantization> codes;  ///< Present when the slot holds codes.

  /// float32 real values. Where a trial takes a rounding away, a slot of codes holds those already.
  Tensor real(const Tensor& held) const;
};

Tap tapAt(const Anatomy& model, SlotId slot);

/// The same values in both models.
struct TapPair {
  Sided<Tap> taps;
  /// The transpose that puts the quantized model's elements in the reference's order; empty for none.
  Ints order;
  /// False when the shapes agree in their element count only, and the values give no sign either.
  bool orderIsSure = true;
  /// What the quantized model's channels carry on purpose, shaped to broadcast in the reference's layout; or
  /// absent.
  Tensor factors;

  /// The quantized model's tensor as real values without those factors, laid out like `reference`. Throws if
  /// the sizes differ.
  Tensor aligned(const Tensor& quantized, const Shape& reference) const;
  Shape alignedShape(const Shape& quantized) const;
  /// The reverse of the rearranging, for a quantized tensor of `shape`.
  Tensor unaligned(const Tensor& plain, const Shape& shape) const;
};

/// Nothing when the probe saw different numbers of elements.
std::optional<TapPair> pairTaps(const Sided<const Anatomy*>& models, Sided<SlotId> slots);

/// The squared distance between what the probe glimpsed at the two taps, relative to their size.
double glimpsedError(const Sided<const Anatomy*>& models, const TapPair& pair);

}  // namespace ql
