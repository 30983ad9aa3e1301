#pragma once

#include <set>

#include "core/analysis/pair/prepared_pair.h"
#include "core/match/weights.h"
#include "core/runtime/execution.h"

namespace ql {

/// What a quantizer does in a trial, in place of its own rounding.
struct Rerounding {
  Bounds clamp;    ///< Comes first: a quantizer that absorbed a Relu must go on doing its work.
  Tensor factors;  ///< What the channels carry, in whose terms that clamp is not. May be absent.
  Tensor gain;     ///< Multiplies the values before they are rounded. May be absent.
  Boxed<Quantization> quantization;  ///< Without one, the values pass unrounded.

  Tensor apply(const Tensor& x) const;
};

/// A tensor that a step reads in place of its own. Any thread may call.
class Operand {
 public:
  Operand(Tensor tensor);
  /// It is made when it is first read. One that is `cheap` against its use is kept only while memory has
  /// room.
  Operand(std::function<Tensor()> make, bool cheap);

  Tensor get() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// How one canonical step differs in a trial.
struct Change {
  std::optional<Rerounding> rounding;  ///< For a step that rounds, or an input that takes codes.
  std::map<int, Operand> operands;
  std::map<int, SlotId> fromReference;  ///< Inputs that are constants of the reference.
  Boxed<Quantization> operandGrid;      ///< All inputs are first moved to this grid.
  Tensor shift;                         ///< Added to the result along `shiftAxis`.
  int shiftAxis = -1;
  std::function<Tensor(const Tensor&)> afterwards;  ///< Any other change to the result.
  bool inFloat32 = false;                           ///< For a step in a narrow float.
};

/// What fixes come to in the steps of the quantized model, for a trial. The files are never touched.
struct Patch {
  /// Changes are shared and never altered, so two patches differ where their pointers do.
  std::map<StepId, std::shared_ptr<const Change>> steps;
  std::map<SlotId, std::shared_ptr<const Change>> inputs;
  std::set<int> recomputed;  ///< Layers that the reference computes, from the layers before them.

  void change(StepId step, Change change);
  /// Where both change the same thing, `other` wins.
  void add(const Patch& other);
  bool empty() const { return steps.empty() && inputs.empty() && recomputed.empty(); }
};

/// Real values for a slot of codes. They stay as they are where only dequantizing reads them, since no float
/// holds a tensor exactly under a scale that a huge constant set. Elsewhere they become unrounded codes.
Tensor inPlaceOfCodes(const DataFlow& flow, SlotId slot, const Tensor& real, const Quantization& codes);

Edits editsFor(const PreparedPair& pair, const Patch& patch);

/// Gives a layer the weights that `make` derives from both models', which are output-major.
Patch withWeights(const PreparedPair& pair, const Layer& layer,
                  std::function<Tensor(const WeightPair&)> make);
Patch withReferenceBias(const PreparedPair& pair, const Layer& layer, const Sided<LinearPart>& linear);
Patch withReferenceWeights(const PreparedPair& pair, const Layer& layer);

/// Of a layer whose weights have so many output channels.
Sided<LinearPart> linearPartsOf(const PreparedPair& pair, const Layer& layer, std::int64_t channels);

}  // namespace ql
