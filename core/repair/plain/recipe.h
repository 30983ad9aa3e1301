#pragma once

#include "core/repair/plain/float_graph.h"

namespace ql::repair {

/// How a file spells its roundings.
enum class Spelling : std::uint8_t {
  Static,            ///< Q/DQ nodes, or TensorFlow Lite's integer tensors.
  IntegerOperators,  ///< QLinearConv and its like, where they apply.
  Dynamic,           ///< Products round their inputs at run time.
  WeightOnly,
  Half,  ///< Nodes compute in float16.
};

/// An input or output as the quantized model has it.
struct Port {
  ValueId value;
  std::string name;
  std::optional<DType> type;
};

/// What stays as the quantized model had it, whatever is repaired.
struct Style {
  Spelling spelling = Spelling::Static;
  int bits = 8;  ///< Of most activations.
  bool signedCodes = true;
  bool symmetric = false;
  bool powerOfTwo = false;
  bool unsignedWeights = false;
  bool packedProducts = false;  ///< Blocks of weights are those of MatMulNBits.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  bool hasStaticRanges() const { return spelling <= Spelling::IntegerOperators; }
};

struct TensorRecipe {
  int bits = 0;  ///< 0: it is not rounded.
  /// Only the products that read it see it rounded.
  bool forProductsOnly = false;
  std::optional<Range> keptRange;  ///< The quantized model's own. Without one it is fitted to the samples.

  bool isRoundedForAll() const { return bits > 0 && !forProductsOnly; }
};

struct WeightRecipe {
  int bits = 0;  ///< 0: float32. 16: float16, or integers in a model with static ranges.
  int storedBits = 8;
  bool perChannel = false;
  bool symmetric = true;
  std::int64_t blockSize = 0;
};

/// All decisions that make a quantized model of the float graph, without any of its numbers.
struct Recipe {
  Style style;
  ById<ValueId, TensorRecipe> tensors;
  std::vector<WeightRecipe> weights;  ///< By product.
  ById<NodeId, bool> inHalf;

  bool cutsRanges = false;
  bool balances = false;
  bool feedsBack = false;
  bool correctsBiases = false;
};

/// Its operands are all read as codes of at most `bits`.
bool readsCodes(const FloatGraph& graph, const Recipe& recipe, int product, int bits = 8);
/// TensorFlow Lite computes the node on codes.
bool runsOnCodes(const FloatGraph& graph, const Recipe& recipe, NodeId node);
/// The type of this port's codes, if the model takes or gives codes there.
std::optional<DType> codesAtPort(const FloatGraph& graph, const Style& style, ValueId value);

/// What a recipe costs a user, as far as that is known before the model is built.
struct Cost {
  double widened = 0;  ///< The share of the multiplications whose operands are not narrow.
  double unfused =
      0;  ///< That of convolutions with narrow operands, which a runtime still computes in float.
  std::int64_t weightBytes = 0;
  /// A TensorFlow Lite model without a float operator, which is all that many of its chips can run.
  bool integersOnly = false;
};
Cost costOf(const FloatGraph& graph, const Recipe& recipe);

}  // namespace ql::repair
