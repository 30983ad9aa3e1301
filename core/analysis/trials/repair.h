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
  std::optional<Quantization> quantization;  ///< Without one, the values pass unrounded.

  Tensor apply(const Tensor& x) const;
};

/// For steps in narrow floats.
enum class Precision : std::uint8_t {
  AsWritten,
  NoOverflow,  ///< The same number of digits, with float32's range.
  Float32,
};

/// How one canonical step differs in a trial.
struct Change {
  std::optional<Rerounding> rounding;  ///< For a step that rounds, or an input that takes codes.
  std::map<int, Tensor> operands;
  std::map<int, SlotId> fromReference;      ///< Inputs that are constants of the reference.
  std::map<int, SlotId> sources;            ///< Inputs that are read from another slot.
  std::optional<Quantization> operandGrid;  ///< All inputs are first moved to this grid.
  Tensor shift;                             ///< Added to the result along `shiftAxis`.
  int shiftAxis = -1;
  std::function<Tensor(const Tensor&)> afterwards;  ///< Any other change to the result.
  Precision precision = Precision::AsWritten;
};

/// Changes to a private copy of the quantized model. The files are never touched.
struct Repair {
  /// Changes are shared and never altered, so two repairs differ where their pointers do.
  std::map<StepId, std::shared_ptr<const Change>> steps;
  std::map<SlotId, std::shared_ptr<const Change>> inputs;
  std::set<int> recomputed;  ///< Layers that the reference computes, from the layers before them.

  void change(StepId step, Change change);
  /// Where both change the same thing, `other` wins.
  void add(const Repair& other);
  bool empty() const { return steps.empty() && inputs.empty() && recomputed.empty(); }
};

/// Real values for a slot of codes. They stay as they are where only dequantizing reads them, since no float
/// holds a tensor exactly under a scale that a huge constant set. Elsewhere they become unrounded codes.
Tensor inPlaceOfCodes(const DataFlow& flow, SlotId slot, const Tensor& real, const Quantization& codes);

Edits editsFor(const PreparedPair& pair, const Repair& repair);

/// Gives a layer these weights, which are output-major like those of `weights`.
Repair withWeights(const PreparedPair& pair, const Layer& layer, const WeightPair& weights,
                   const Tensor& values);
Repair withReferenceBias(const PreparedPair& pair, const Layer& layer, const WeightPair& weights);
Repair withReferenceWeightsAndBias(const PreparedPair& pair, const Layer& layer, const WeightPair& weights);

}  // namespace ql
