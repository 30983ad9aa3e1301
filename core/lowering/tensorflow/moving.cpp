#include "core/kernels/moving/movement.h"
#include "core/kernels/moving/rearrange.h"
#include "core/lowering/tensorflow/operators.h"

/// Operators that copy values without changing them.
namespace ql::tf {
namespace {

void identity(NodeLowering& n, SlotId out) {
  n.ignore({"dtype", "shape", "message"});
  emitIdentity(n, n.input(), out);
}

void identities(NodeLowering& n, SlotId out) {
  for (std::size_t index = 0; index < n.node().inputs.size(); ++index)
    emitIdentity(n, n.input(index), index == 0 ? out : n.output(index));
}

void castOperator(NodeLowering& n, SlotId out) {
  if (n.flag("Truncate")) refuse("attribute '{}' is not supported", "Truncate");
  emitCast(n, n.input(), typeIn(n, "DstT", DType::Float32), out);
}

/// An operator whose second input is a list of integers.
Lowering withList(const char* op, Role role, Tensor (*kernel)(const Tensor&, const Ints&)) {
  return [=](NodeLowering& n, SlotId out) {
    n.emit({.op = op, .role = role}, n.inputs(2, 2), out,
           [kernel](const Tensors& in) { return kernel(in[0], in[1].toInts()); });
  };
}

void squeezeOperator(NodeLowering& n, SlotId out) {
  emitMove(n, "Reshape", {n.input()}, out,
           [axes = n.integers("squeeze_dims")](const Tensors& in) { return squeeze(in[0], axes); });
}

void padOperator(NodeLowering& n, SlotId out) {
  PadMode mode = PadMode::Constant;
  if (n.node().op == "MirrorPad") {
    const std::string& name = n.attribute<std::string>("mode");
    if (name != "REFLECT" && name != "SYMMETRIC") refuse("mode {} is not supported", name);
    mode = name == "REFLECT" ? PadMode::Reflect : PadMode::Symmetric;
  }
  emitMove(n, "Pad", n.inputs(2, 3), out,
           [mode](const Tensors& in) { return padByPairs(in[0], in[1], mode, in[2]); });
}

/// The axis is the first input of Concat, and the last of ConcatV2.
void concatenation(NodeLowering& n, SlotId out) {
  Slots parts = n.allInputs();
  require(parts.size() >= 2, "input {} is missing", parts.size());
  const std::size_t axisInput = n.node().op == "Concat" ? 0 : parts.size() - 1;
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(axisInput));
  emitConcat(n, parts, constantInteger(n, axisInput), out);
}

void pack(NodeLowering& n, SlotId out) {
  const std::int64_t axis = n.integer("axis", 0);
  Slots parts = n.allInputs();
  require(!parts.empty(), "input {} is missing", 0);
  for (SlotId& part : parts)
    part =
        emitMove(n, "Reshape", {part}, kNone, [axis](const Tensors& in) { return unsqueeze(in[0], {axis}); });
  emitConcat(n, parts, axis, out);
}

/// The results of a node whose attribute `count` says how many it has.
Slots resultsOf(NodeLowering& n, const char* count, SlotId out) {
  Slots results = slotsOf(n.node().outputs);
  require(!results.empty() && n.attribute<std::int64_t>(count) == std::ssize(results),
          "attribute '{}' does not agree with the {} outputs that are read", count, results.size());
  results[0] = out;
  return results;
}

void unpack(NodeLowering& n, SlotId out) {
  const Slots results = resultsOf(n, "num", out);
  n.emitMany({.op = "Split"}, {n.input()}, results,
             [axis = n.integer("axis", 0), count = results.size()](const Tensors& in) {
               Tensors parts = split(in[0], axis, Ints(count, 1));
               for (Tensor& part : parts) part = squeeze(part, {axis});
               return parts;
             });
}

void splitEvenly(NodeLowering& n, SlotId out) {
  const Slots results = resultsOf(n, "num_split", out);
  n.emitMany({.op = "Split"}, {n.input(1)}, results,
             [axis = constantInteger(n, 0), count = std::ssize(results)](const Tensors& in) {
               return split(in[0], axis, Ints(count, in[0].dim(axis) / count));
             });
}

void splitByLengths(NodeLowering& n, SlotId out) {
  n.emitMany({.op = "Split"}, n.inputs(2, 2), resultsOf(n, "num_split", out),
             [axis = constantInteger(n, 2)](const Tensors& in) {
               return splitWithRest(in[0], axis, in[1].toInts());
             });
}

void sliceOperator(NodeLowering& n, SlotId out) {
  n.emit({.op = "Slice"}, n.inputs(3, 3), out,
         [](const Tensors& in) { return sliceBySize(in[0], in[1].toInts(), in[2].toInts()); });
}

void stridedSliceOperator(NodeLowering& n, SlotId out) {
  const SliceMasks masks{.begin = n.integer("begin_mask", 0),
                         .end = n.integer("end_mask", 0),
                         .ellipsis = n.integer("ellipsis_mask", 0),
                         .newAxis = n.integer("new_axis_mask", 0),
                         .shrinkAxis = n.integer("shrink_axis_mask", 0)};
  n.emit({.op = "Slice"}, n.inputs(4, 4), out, [masks](const Tensors& in) {
    return stridedSlice(in[0], in[1].toInts(), in[2].toInts(), in[3].toInts(), masks);
  });
}

void gatherOperator(NodeLowering& n, SlotId out) {
  n.ignore({"validate_indices", "dtype"});
  const std::int64_t batchDims = n.integer("batch_dims", 0);
  if (batchDims < 0 || batchDims > INT8_MAX) refuse("attribute '{}' is not supported", "batch_dims");
  const std::int64_t axis = n.node().op == "GatherV2" ? constantInteger(n, 2) : batchDims;
  emitGather(n, n.input(0), n.input(1), axis, static_cast<int>(batchDims), out);
}

Lowering batchBlocks(const char* op, Tensor (*kernel)(const Tensor&, const Ints&, const Tensor&)) {
  return [=](NodeLowering& n, SlotId out) {
    n.emit({.op = op}, n.inputs(3, 3), out,
           [kernel](const Tensors& in) { return kernel(in[0], in[1].toInts(), in[2]); });
  };
}

Lowering depthBlocks(const char* op, Tensor (*kernel)(const Tensor&, std::int64_t)) {
  return [=](NodeLowering& n, SlotId out) {
    n.emit(
        {.op = op}, {n.input()}, out,
        [kernel, layout = layoutOf(n), block = n.attribute<std::int64_t>("block_size")](const Tensors& in) {
          const Tensor moved = kernel(convertLayout(in[0], layout, Layout::ChannelsLast), block);
          return convertLayout(moved, Layout::ChannelsLast, layout);
        });
  };
}

}  // namespace

OperatorTable movingOperators() {
  return {
      {"BatchToSpaceND", batchBlocks("BatchToSpace", batchToSpace)},
      {"BroadcastTo", withList("Expand", Role::Compute, broadcastTo)},
      {"Cast", castOperator},
      {"CheckNumerics", identity},
      {"Concat", concatenation},
      {"ConcatV2", concatenation},
      {"DepthToSpace", depthBlocks("DepthToSpace", depthToSpace)},
      {"EnsureShape", identity},
      {"ExpandDims", withList("Reshape", Role::Move, unsqueeze)},
      {"Gather", gatherOperator},
      {"GatherV2", gatherOperator},
      {"Identity", identity},
      {"IdentityN", identities},
      {"MirrorPad", padOperator},
      {"NoOp", [](NodeLowering&, SlotId) {}},
      {"Pack", pack},
      {"Pad", padOperator},
      {"PadV2", padOperator},
      {"PlaceholderWithDefault", identity},
      {"PreventGradient", identity},
      {"ReadVariableOp", identity},
      {"Reshape",
       withList("Reshape", Role::Move, [](const Tensor& x, const Ints& to) { return reshape(x, to); })},
      {"ResourceGather", gatherOperator},
      {"Slice", sliceOperator},
      {"SpaceToBatchND", batchBlocks("SpaceToBatch", spaceToBatch)},
      {"SpaceToDepth", depthBlocks("SpaceToDepth", spaceToDepth)},
      {"Split", splitEvenly},
      {"SplitV", splitByLengths},
      {"Squeeze", squeezeOperator},
      {"StopGradient", identity},
      {"StridedSlice", stridedSliceOperator},
      {"Tile", withList("Tile", Role::Compute, tile)},
      {"Transpose", [](NodeLowering& n, SlotId out) { emitTranspose(n, n.input(0), n.input(1), out); }},
      {"Unpack", unpack},
  };
}

}  // namespace ql::tf
