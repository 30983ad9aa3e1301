#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/tensor/layout.h"

namespace ql {

struct SlotTag {
  using Includes = ValueId;
};
struct StepTag {};

/// Where a tensor lives during a run. A graph's values are the first slots, under their own ids;
/// the rest are temporaries inside one node.
using SlotId = Id<SlotTag>;
using Slots = std::vector<SlotId>;
using StepId = Id<StepTag>;

inline Slots slotsOf(const std::vector<ValueId>& values) { return {values.begin(), values.end()}; }

/// Called from several threads at once. An absent input is an absent Tensor.
using Kernel = std::function<Tensors(const Tensors&)>;

/// A plan spells a model twice, over the same slots; most steps serve both spellings.
enum class Form : std::uint8_t {
  /// The arithmetic that the format prescribes, integer kernels included. All measurements use it.
  Written,
  /// The same in one vocabulary for all formats: dequantize, compute in float, clamp, quantize.
  /// Matching reads it, and trial repairs run it.
  Canonical,
  Both,
};

enum class Role : std::uint8_t {
  Compute,
  Clamp,         ///< Inputs: x, lowest, highest; either bound may be absent. Relu is one.
  Move,          ///< Input 0 comes out with its values kept: reshaped, transposed, padded or cast.
  Describe,      ///< Gives facts about a tensor, not data: its shape, a scale chosen at run time.
  Quantize,      ///< Inputs: x, scale, zero point. Gives codes.
  Dequantize,    ///< Inputs: codes, scale, zero point. Gives real values.
  FakeQuantize,  ///< Inputs: x, scale, zero point. Gives real values on the grid.
};

/// A Move that multiplies by its second input, whose factors the weights of its readers take out again.
constexpr const char* kBalanceOp = "Balance";

struct WeightUse {
  WeightLayout layout = WeightLayout::OIHW;
  int input = 1;
  int biasInput = kNone;
  /// The size of a Hadamard rotation that the weights are stored under and the data undoes; 0 for none.
  std::int64_t rotation = 0;
};

/// What a step does, for code that must not know formats.
struct Meaning {
  /// ONNX's name for the plain float operation, whatever the format: "Conv", "MatMul", "Softmax".
  std::string op;
  Role role = Role::Compute;
  std::optional<WeightUse> weights;  ///< If that input turns out to be constant.
  std::optional<int> channelAxis;    ///< Of the result, where the operation defines one. May be negative.
  double epsilon = 0;                ///< Of "BatchNormalization", whose inputs are ONNX's five.

  /// Of the three quantizing roles. For Dequantize, a float32 code type means: that of the codes.
  Grid grid;
  std::string spelling;  ///< How the file writes this rounding: "QuantizeLinear", "FixNeuron".
  /// A rounding that an operator does to its own input at run time. It makes no layer.
  bool insideOperator = false;
};

struct Step {
  Meaning meaning;
  Slots inputs;
  Slots outputs;
  Kernel kernel;
  std::string kernelName;  ///< For the user, where it says more than `meaning.op`.
  NodeId node = kNone;
  Form form = Form::Both;
};

constexpr bool rounds(Role role) { return role == Role::Quantize || role == Role::FakeQuantize; }

}  // namespace ql
