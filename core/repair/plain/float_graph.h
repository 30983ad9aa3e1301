#pragma once

#include "core/analysis/model/open_model.h"
#include "core/kernels/spatial/window.h"
#include "core/repair/plain/operator_facts.h"

namespace ql::repair {

/// A node that multiplies and sums, or that looks rows up in a table.
struct Product {
  enum class Kind : std::uint8_t { Convolution, Transposed, Dense, OfActivations, Table };

  Kind kind = Kind::Dense;
  NodeId node;
  std::vector<ValueId> operands;  ///< The activations: one, two, or none for a table.
  int weightInput = kNone;
  int biasInput = kNone;  ///< Where a bias is or can be put; kNone if it cannot be changed.
  WeightLayout layout = WeightLayout::IO;
  std::int64_t groups = 1;
  std::int64_t taps = 1;
  int operandAxis = kNone;  ///< Of the channels that the weights read, if factors can be folded into those.
  int resultAxis = kNone;
  ValueId result;   ///< After a Relu or Clip that alone reads it.
  double work = 0;  ///< Multiplications on one sample.

  bool hasWeights() const { return weightInput != kNone; }
};

/// What a run on one sample showed of a value, and what its neighbours say.
struct ValueFacts {
  Shape shape;
  bool isFloat = false;       ///< float32.
  bool isActivation = false;  ///< It is float, and its values come from the graph's inputs.
  bool isOutput = false;
  float largest = 0;  ///< Of the finite magnitudes.
  Range bounds = kUnbounded;
  Range felt = kUnbounded;   ///< Beyond this, all that is computed from it saturates.
  int producer = kNone;      ///< The product whose result it is.
  std::vector<int> readers;  ///< The products that it is an operand of.
  int channelAxis = kNone;
};

/// The folded reference, from which every version of the quantized model is built.
class FloatGraph {
 public:
  FloatGraph(ModelPtr model, const Tensors& sample);

  const OpenModel& model() const { return *model_; }
  const Graph& graph() const { return model_->graph(); }
  bool isTfLite() const { return model_->file->format == Format::TfLite; }
  const ValueFacts& operator[](ValueId id) const { return facts_[id]; }
  const Node& nodeOf(const Product& product) const { return graph().nodes[product.node]; }

  const std::vector<Product>& products() const { return products_; }
  /// kNone for any other node.
  int productAt(NodeId node) const { return productAt_[node]; }
  double work() const { return work_; }

  ValueId weightsIdOf(const Product& product) const { return nodeOf(product).inputs[product.weightInput]; }
  const Tensor& weightsOf(const Product& product) const {
    return graph().values[weightsIdOf(product)].constant;
  }
  /// With a row for each output channel. A table's rows are its columns.
  Tensor matrixOf(const Product& product) const;
  /// The reverse, for any type.
  Tensor asStored(const Product& product, const Tensor& matrix) const;
  /// The axis of the stored weights that counts output channels.
  static int outputAxisOf(const Product& product);
  /// Absent where it has none.
  Tensor biasOf(const Product& product) const;
  /// Where a convolution's weights lie on an operand of that shape; without axes for other products.
  PlacedWindow windowOf(const Product& product, const Shape& operand) const;

 private:
  void observe(const Tensors& sample);
  std::optional<Product> recognise(NodeId id) const;
  bool describeWeights(Product& product) const;
  void add(Product product);

  ModelPtr model_;
  ById<ValueId, ValueFacts> facts_;
  std::vector<Product> products_;
  ById<NodeId, int> productAt_;
  double work_ = 0;
};

}  // namespace ql::repair
