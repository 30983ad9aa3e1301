#include "core/kernels/moving/indexing.h"

#include "core/lowering/onnx/common.h"

namespace ql::onnx_ops {
namespace {

std::optional<BinaryOp> reductionOf(NodeLowering& n) {
  using enum BinaryOp;
  constexpr std::array<std::optional<BinaryOp>, 5> kOps{std::nullopt, Add, Mul, Min, Max};
  return kOps.at(choiceIndex(n, "reduction", {"none", "add", "mul", "min", "max"}));
}

void lowerGatherElements(NodeLowering& n) {
  compute(n, n.inputs(2, 2),
          [axis = n.integer("axis", 0)](const Tensors& in) { return gatherElements(in[0], in[1], axis); });
}

void lowerGatherND(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [batchDims = n.integer("batch_dims", 0)](const Tensors& in) {
    return gatherSlices(in[0], in[1], batchDims);
  });
}

void lowerScatterElements(NodeLowering& n) {
  compute(n, n.inputs(3, 3), [axis = n.integer("axis", 0), combine = reductionOf(n)](const Tensors& in) {
    return scatterElements(in[0], in[1], in[2], axis, combine);
  });
}

void lowerScatterND(NodeLowering& n) {
  compute(n, n.inputs(3, 3), [combine = reductionOf(n)](const Tensors& in) {
    return scatterSlices(in[0], in[1], in[2], combine);
  });
}

void lowerTensorScatter(NodeLowering& n) {
  const bool circular = choiceIndex(n, "mode", {"linear", "circular"}) == 1;
  compute(n, n.inputs(2, 3), [circular, axis = n.integer("axis", -2)](const Tensors& in) {
    const int rank = in[0].rank();
    const std::int64_t length = in[0].dim(axis);
    Tensor places = alongAxis(countingUp(in[1].dim(axis)), axis, rank);
    if (in[2]) places = binary(BinaryOp::Add, places, alongAxis(in[2], 0, rank));
    for (std::int64_t& place : places.mutableValues<std::int64_t>()) {
      if (circular && length > 0) place %= length;
    }
    return scatterElements(in[0], broadcastTo(places, in[1].shape()), in[1], axis);
  });
}

void lowerTopK(NodeLowering& n) {
  n.ignore({"sorted"});
  const SlotId k = n.has("k") ? n.constant(Tensor::scalar(n.integer("k", 0))) : n.input(1);
  n.emitMany({.op = "TopK"}, {n.input(), k}, allOutputs(n, 2),
             [axis = n.integer("axis", -1), largest = n.flag("largest", true)](const Tensors& in) -> Tensors {
               const Tensor positions = topPositions(in[0], wholeNumber(in[1]), axis, largest);
               return {gatherElements(in[0], positions, axis), positions};
             });
}

void lowerNonZero(NodeLowering& n) {
  compute(n, {n.input()}, [](const Tensors& in) { return transpose(nonZeroCoordinates(in[0]), {1, 0}); });
}

/// Operators whose axis is optional work on the flattened tensor without one.
std::optional<std::int64_t> optionalAxis(NodeLowering& n) {
  return n.has("axis") ? std::optional(n.integer("axis", 0)) : std::nullopt;
}

void lowerCompress(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [axis = optionalAxis(n)](const Tensors& in) {
    const Tensor chosen = reshape(nonZeroCoordinates(reshape(in[1], {-1})), {-1});
    return gather(axis ? in[0] : reshape(in[0], {-1}), chosen, axis.value_or(0));
  });
}

void lowerUnique(NodeLowering& n) {
  n.emitMany({.op = "Unique"}, {n.input()}, allOutputs(n, 4),
             [given = optionalAxis(n), sorted = n.flag("sorted", true)](const Tensors& in) -> Tensors {
               const Tensor x = given ? in[0] : reshape(in[0], {-1});
               const int axis = resolveAxis(given.value_or(0), x.rank());
               const auto [outer, length, inner] = AxisSplit(x.shape(), axis);
               const Tensor rows = transpose(x.reshaped({outer, length, inner}), {1, 0, 2});
               const UniqueRows unique = uniqueRows(rows.reshaped({length, outer * inner}), sorted);
               const Tensor first = Tensor::list(unique.first);
               return {gather(x, first, axis), first, Tensor::list(unique.inverse),
                       Tensor::list(unique.counts)};
             });
}

void lowerOneHot(NodeLowering& n) {
  compute(n, n.inputs(3, 3), [axis = n.integer("axis", -1)](const Tensors& in) {
    const std::int64_t depth = wholeNumber(in[1]);
    const Tensor given = unsqueeze(cast(in[0], DType::Int64), {axis});
    const Tensor wrapped = select(relate(Relation::Less, given, Tensor::zeros(DType::Int64, {})),
                                  binary(BinaryOp::Add, given, Tensor::scalar(depth)), given);
    const Tensor hot = relate(Relation::Equal, wrapped, alongAxis(countingUp(depth), axis, given.rank()));
    const Tensor values = in[2].reshaped({2});
    return select(hot, values.row(1), values.row(0));
  });
}

void lowerReverseSequence(NodeLowering& n) {
  compute(n, n.inputs(2, 2),
          [batch = n.integer("batch_axis", 1), time = n.integer("time_axis", 0)](const Tensors& in) {
            using enum BinaryOp;
            const Tensor steps = alongAxis(countingUp(in[0].dim(time)), time, in[0].rank());
            const Tensor lengths = alongAxis(in[1], batch, in[0].rank());
            const Tensor mirrored = binary(Sub, binary(Sub, lengths, steps), Tensor::scalar(std::int64_t{1}));
            const Tensor sources = select(relate(Relation::Less, steps, lengths), mirrored, steps);
            return gatherElements(in[0], broadcastTo(sources, in[0].shape()), time);
          });
}

template <BinaryOp Op>
void lowerCumulative(NodeLowering& n) {
  compute(n, n.inputs(2, 2),
          [exclusive = n.flag("exclusive"), reverse = n.flag("reverse")](const Tensors& in) {
            return cumulate(Op, in[0], wholeNumber(in[1]), exclusive, reverse);
          });
}

}  // namespace

Operators indexingOperators() {
  return {
      {"GatherElements", 11, lowerGatherElements},
      {"GatherND", 11, lowerGatherND},
      {"Scatter", 9, lowerScatterElements},
      {"ScatterElements", 11, lowerScatterElements},
      {"ScatterND", 11, lowerScatterND},
      {"TensorScatter", 24, lowerTensorScatter},
      {"TopK", 1, lowerTopK},
      {"NonZero", 9, lowerNonZero},
      {"Compress", 9, lowerCompress},
      {"Unique", 11, lowerUnique},
      {"OneHot", 9, lowerOneHot},
      {"ReverseSequence", 10, lowerReverseSequence},
      {"CumSum", 11, lowerCumulative<BinaryOp::Add>},
      {"CumProd", 26, lowerCumulative<BinaryOp::Mul>},
  };
}

}  // namespace ql::onnx_ops
