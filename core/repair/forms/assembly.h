#pragma once

#include "core/repair/fitting/fitted.h"
#include "core/repair/plain/recipe.h"

namespace ql::repair {

/// The quantized model that a recipe and its numbers describe.
std::shared_ptr<const Model> assembleOnnx(const FloatGraph& graph, const Recipe& recipe,
                                          const Fitted& fitted);
std::shared_ptr<const Model> assembleTfLite(const FloatGraph& graph, const Recipe& recipe,
                                            const Fitted& fitted);

struct PartTag {};
/// A value of the model that is being built. ValueIds are the float graph's.
using PartId = Id<PartTag>;
using Parts = std::vector<PartId>;

/// What building a model has in common in all formats. Each value of the float graph can be had as real
/// values, as codes or in float16; the nodes that lead from one to another are added when they are first
/// needed.
class Assembly {
 public:
  Assembly(const FloatGraph& graph, const Recipe& recipe, const Fitted& fitted);
  virtual ~Assembly() = default;
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;

  std::shared_ptr<const Model> build();

 protected:
  /// Adds what stands for a node of the float graph, and provides its results.
  virtual void translate(NodeId id) = 0;
  // Each gives the result.
  virtual PartId addQuantize(PartId real, const Quantization& quantization) = 0;
  virtual PartId addDequantize(PartId codes) = 0;
  virtual PartId addRequantize(PartId codes, const Quantization& quantization) = 0;
  virtual PartId addMultiply(PartId real, PartId factors) = 0;
  virtual PartId addCast(PartId part, DType type) = 0;

  /// As an ordinary node reads it.
  PartId real(ValueId id);
  /// As a product reads it: rounded, if its range is fixed, and still divided by its factors.
  PartId operand(ValueId id);
  PartId codes(ValueId id);
  PartId half(ValueId id);
  /// The part's type and quantization say in which form.
  void provide(ValueId id, PartId part);

  /// With the value's name, shape and type.
  PartId partFor(ValueId id);
  PartId partLike(PartId like, const std::string& suffix, std::optional<DType> type,
                  std::optional<Quantization> quantization = {});
  PartId addConstant(std::string name, Tensor tensor, std::optional<Quantization> quantization = {});
  void addNode(Node node, Parts inputs, Parts outputs);
  /// Adds the node as it is, on these inputs, with results of that float type.
  void copyNode(const Node& node, Parts inputs, DType floatType = DType::Float32);
  Parts realInputsOf(const Node& node);

  /// Codes of `type` under the scale that the product's sums have. Absent if it has no bias.
  PartId addBiasCodes(int product, DType type);
  Tensor biasOf(int product) const;
  const std::string& nameOf(ValueId id) const { return graph_.graph().values[id].name; }

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): each format works on these throughout.
  const FloatGraph& graph_;
  const Recipe& recipe_;
  const Fitted& fitted_;
  ById<PartId, Value> parts_;
  std::map<std::string, std::int64_t> opsets_;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  struct Forms {
    PartId plain;  ///< As it was computed, before any rounding.
    PartId half;
    PartId divided;
    PartId codes;
    PartId dequantized;
    PartId real;
  };
  struct PlacedNode {
    Node node;
    Parts inputs;
    Parts outputs;
  };

  PartId plain(ValueId id);
  PartId divided(ValueId id);
  Quantization quantizationAt(const Port& port) const;
  PartId addInput(const Port& port);
  PartId addOutput(const Port& port);
  PartId claimName(PartId part, const std::string& name);
  std::shared_ptr<const Graph> finish(const Parts& inputs, const Parts& outputs);

  ById<ValueId, Forms> forms_;
  std::vector<PlacedNode> nodes_;
  std::map<std::string, PartId> claims_;
};

}  // namespace ql::repair
