#pragma once

#include "core/match/groups.h"
#include "core/match/sided.h"

namespace ql {

/// Turns a sample, which is in the reference's terms, into what each model takes.
class InputAdapter {
 public:
  /// Throws when an input of the quantized model has no counterpart.
  explicit InputAdapter(const Sided<const DataFlow*>& flows);

  const std::vector<Sided<SlotId>>& pairs() const { return pairs_; }
  Tensors inputsFor(Side side, const Tensors& sample) const;
  /// One of them, before it is quantized or cast.
  Tensor unroundedInput(Side side, std::size_t index, const Tensors& sample) const;

 private:
  struct Target {
    std::size_t source = 0;  ///< Among the reference's inputs.
    const Value* value = nullptr;
    std::optional<Quantization> codes;
    bool filled = false;  ///< The reference has no such input, and the source is its tokens.
  };
  Sided<std::vector<Target>> targets_;
  std::vector<Sided<SlotId>> pairs_;
};

/// The outputs of the quantized model that can matter. Those that the reference lacks are left out
/// when all of the reference's are there by name: some tools leave nodes dangling.
Slots outputsWorthMatching(const Graph& reference, const Graph& quantized);

/// A first guess, by name and then by order, among outputs of equal size.
std::vector<Sided<SlotId>> guessOutputPairs(const Sided<const Anatomy*>& models);

}  // namespace ql
