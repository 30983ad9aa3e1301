#include <algorithm>
#include <cmath>

#include "core/lowering/onnx/common.h"

/// Operators that make a tensor out of attributes or shapes.
namespace ql::onnx_ops {
namespace {

Tensor constantOf(NodeLowering& n) {
  if (n.has("value_float")) return Tensor::scalar(static_cast<float>(n.real("value_float", 0)));
  if (n.has("value_floats")) return toFloat(Tensor::list(n.attribute<std::vector<double>>("value_floats")));
  if (n.has("value_int")) return Tensor::scalar(n.integer("value_int", 0));
  if (n.has("value_ints")) return Tensor::list(n.integers("value_ints"));
  const char* name = n.has("sparse_value") ? "sparse_value" : "value";
  if (!n.has(name) || !std::holds_alternative<Tensor>(n.node().attributes.at(name)))
    refuse("only a constant of numbers is supported");
  return n.attribute<Tensor>(name);
}

void lowerShape(NodeLowering& n) {
  const SliceRange range{.begin = n.integer("start", 0), .end = n.integer("end", INT64_MAX)};
  describe(n, {n.input()},
           [range](const Tensors& in) { return slice(Tensor::list(in[0].shape()), {range}); });
}

void lowerSize(NodeLowering& n) {
  describe(n, {n.input()}, [](const Tensors& in) { return Tensor::scalar(in[0].size()); });
}

void lowerConstantOfShape(NodeLowering& n) {
  const Tensor value = n.has("value") ? n.attribute<Tensor>("value").reshaped({}) : Tensor::scalar(0.0F);
  describe(n, {n.input()}, [value](const Tensors& in) { return broadcastTo(value, in[0].toInts()); });
}

void lowerRange(NodeLowering& n) {
  describe(n, n.inputs(3, 3), [](const Tensors& in) {
    const double count = std::ceil((in[1].item() - in[0].item()) / in[2].item());
    require(in[2].item() != 0 && count < 0x1p56, "a range from {} to {} in steps of {} has no end",
            in[0].item(), in[1].item(), in[2].item());
    const Tensor steps =
        cast(countingUp(static_cast<std::int64_t>(std::max(count, 0.0))), widened(in[0]).type());
    return cast(scaleAndShift(steps, in[2].reshaped({}), in[0].reshaped({})), in[0].type());
  });
}

void lowerEyeLike(NodeLowering& n) {
  describe(n, {n.input()}, [type = typeAttribute(n, "dtype"), k = n.integer("k", 0)](const Tensors& in) {
    requireRank(in[0], 2);
    const Tensor ones = relate(Relation::Equal, diagonalNumbers(in[0]), Tensor::scalar(k));
    return cast(ones, type.value_or(in[0].type()));
  });
}

}  // namespace

Operators sourceOperators() {
  return {
      {"Constant", 1, [](NodeLowering& n) { emitIdentity(n, n.constant(constantOf(n)), n.output()); }},
      {"ConstantOfShape", 9, lowerConstantOfShape},
      {"Shape", 1, lowerShape},
      {"Size", 1, lowerSize},
      {"Range", 11, lowerRange},
      {"EyeLike", 9, lowerEyeLike},
  };
}

}  // namespace ql::onnx_ops
