#include <algorithm>
#include <cmath>

#include "core/kernels/fixed_point/fixed_point_resize.h"
#include "core/kernels/moving/indexing.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/moving/rearrange.h"
#include "core/lowering/tflite/operators.h"

/// Operators whose results are some of their inputs' values, in another order or number.
namespace ql::tflite {
namespace {

/// `make` reads the node's options and gives the kernel.
Computation pickingWith(const char* op, int inputs, std::function<Function(NodeLowering&)> make) {
  return {.inputs = inputs,
          .real = [op, make = std::move(make)](NodeLowering& n, const Slots& in,
                                               const Slots& out) { n.emit({.op = op}, in, out[0], make(n)); },
          .picksCodes = true};
}

Computation picking(const char* op, int inputs, Tensor (*function)(const Tensors&)) {
  return pickingWith(op, inputs, [function](NodeLowering&) { return function; });
}

Function stridedSliceKernel(NodeLowering& n) {
  const SliceMasks masks{n.integer("begin_mask", 0), n.integer("end_mask", 0), n.integer("ellipsis_mask", 0),
                         n.integer("new_axis_mask", 0), n.integer("shrink_axis_mask", 0)};
  return [masks, endIsLength = n.flag("offset")](const Tensors& in) {
    const Tensor end = endIsLength ? binary(BinaryOp::Add, in[1], in[2]) : in[2];
    return stridedSlice(in[0], in[1].toInts(), end.toInts(), in[3].toInts(), masks);
  };
}

Tensor reversed(const Tensors& in) {
  std::vector<SliceRange> ranges(in[0].rank());
  for (const std::int64_t axis : in[1].toInts())
    ranges[resolveAxis(axis, in[0].rank())] = {.begin = -1, .end = INT64_MIN, .step = -1};
  return slice(in[0], ranges);
}

void concatenation(NodeLowering& n, const Slots& in, const Slots& out) {
  emitConcat(n, in, n.integer("axis", 0), out[0]);
}

/// Only the uint8 kernel brings its parts to the output's scale, and does so in float.
void exactConcatenation(NodeLowering& n) {
  const fixed::Coding output = outputCoding(n);
  Slots parts = n.allInputs();
  for (SlotId& part : parts) {
    const fixed::Coding input = codingOf(n, part);
    if (input.type != DType::UInt8 || (input.scale == output.scale && input.zero == output.zero)) continue;
    const float factor = input.scale * (1 / output.scale);
    const float offset = static_cast<float>(-input.zero) * factor;
    part = n.emit({.op = "QuantizeLinear"}, {part}, kNone, [=](const Tensors& in) {
      return cast(
          mapElements(toFloat(in[0]),
                      [=](float code) {
                        return output.encode(std::llround(std::clamp(code * factor + offset, -1e9F, 1e9F)));
                      }),
          output.type);
    });
  }
  concatenation(n, parts, {n.output()});
}

Function packKernel(NodeLowering& n) {
  n.ignore({"values_count"});
  return [axis = n.integer("axis", 0)](Tensors parts) {
    for (Tensor& part : parts) part = unsqueeze(part, {axis});
    return concat(parts, axis);
  };
}

Tensors splitEvenly(const Tensor& x, std::int64_t axis, std::int64_t count) {
  return split(x, axis, Ints(count, x.dim(axis) / count));
}

void splitSteps(NodeLowering& n, const Slots& in, const Slots& out) {
  n.ignore({"num_splits"});
  n.emitMany({.op = "Split"}, {in[1], in[0]}, out, [count = std::ssize(out)](const Tensors& t) {
    return splitEvenly(t[0], wholeNumber(t[1]), count);
  });
}

void splitBySizes(NodeLowering& n, const Slots& in, const Slots& out) {
  n.ignore({"num_splits"});
  n.emitMany({.op = "Split"}, in, out,
             [](const Tensors& t) { return splitWithRest(t[0], wholeNumber(t[2]), t[1].toInts()); });
}

void unpackSteps(NodeLowering& n, const Slots& in, const Slots& out) {
  n.ignore({"num"});
  n.emitMany({.op = "Split"}, in, out,
             [axis = n.integer("axis", 0), count = std::ssize(out)](const Tensors& t) {
               Tensors parts = splitEvenly(t[0], axis, count);
               for (Tensor& part : parts) part = squeeze(part, {axis});
               return parts;
             });
}

void gatherSteps(NodeLowering& n, const Slots& in, const Slots& out) {
  std::int64_t batchDims = n.integer("batch_dims", 0);
  if (batchDims < 0) batchDims += std::ssize(valueOf(n, n.input(1)).shape.value());
  emitGather(n, in[0], in[1], n.integer("axis", 0), static_cast<int>(batchDims), out[0]);
}

void topValues(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emitMany({.op = "TopK"}, in, out, [type = outputType(n, 1)](const Tensors& t) {
    const Tensor positions = topPositions(t[0], wholeNumber(t[1]), -1, true);
    return Tensors{gatherElements(t[0], positions, -1), cast(positions, type)};
  });
}

void embeddingLookup(NodeLowering& n) {
  const auto rows = [](NodeLowering& node, const Slots& in, const Slots& out) {
    emitGather(node, in[1], in[0], 0, 0, out[0]);
  };
  if (!isQuantized(n, n.input(1)) || !isFloat(outputType(n)))
    return Computation{.inputs = 2, .real = rows, .picksCodes = true, .dataInput = 1}(n);
  rows(n, {n.input(0), emitDynamicRangeWeights(n, n.input(1))}, {n.output()});
}

Function spaceToBatchKernel(NodeLowering& n) {
  const std::int32_t zeroCode = isQuantized(n, n.output()) ? codingOf(n, n.output()).zero : 0;
  return [zeroCode](const Tensors& in) {
    // Codes are padded with their zero point. Integers wrap, so taking it off and adding it back is exact.
    const Tensor zero = Tensor::filled(in[0].type(), {}, isFloat(in[0].type()) ? 0 : zeroCode);
    return binary(BinaryOp::Add, spaceToBatch(binary(BinaryOp::Sub, in[0], zero), in[1].toInts(), in[2]),
                  zero);
  };
}

Computation blockMove(const char* op, Tensor (*move)(const Tensor&, std::int64_t)) {
  return pickingWith(op, 1, [move](NodeLowering& n) {
    return [move, block = n.integer("block_size", 0)](const Tensors& in) { return move(in[0], block); };
  });
}

using Resizer = Tensor (*)(const Tensor&, std::int64_t, std::int64_t, Coordinates);

Tensor resizeBilinear(const Tensor& x, std::int64_t height, std::int64_t width, Coordinates coordinates) {
  if (!isFloat(x.type())) return fixed::resizeBilinear(x, height, width, coordinates);
  return resize(x, {{.axis = 1, .length = height}, {.axis = 2, .length = width}},
                {.interpolation = Interpolation::Linear, .coordinates = coordinates});
}

Computation resizing(Resizer resizer) {
  return pickingWith("Resize", 2, [resizer](NodeLowering& n) {
    const bool corners = n.flag("align_corners");
    const bool centres = n.flag("half_pixel_centers");
    if (corners && centres) refuse("align_corners together with half_pixel_centers is not supported");
    const Coordinates coordinates = corners   ? Coordinates::AlignCorners
                                    : centres ? Coordinates::HalfPixel
                                              : Coordinates::Asymmetric;
    return [=](const Tensors& in) {
      const Ints size = in[1].toInts();
      require(size.size() == 2 && in[0].rank() == 4, "a tensor of shape {} is not a batch of images",
              formatShape(in[0].shape()));
      return resizer(in[0], size[0], size[1], coordinates);
    };
  });
}

}  // namespace

OperatorTable pickingOperators() {
  return {
      {"BATCH_TO_SPACE_ND",
       picking("BatchToSpace", 3,
               [](const Tensors& in) { return batchToSpace(in[0], in[1].toInts(), in[2]); })},
      {"BROADCAST_TO",
       picking("Expand", 2, [](const Tensors& in) { return broadcastTo(in[0], in[1].toInts()); })},
      {"CONCATENATION", Computation{.inputs = Computation::kAny,
                                    .real = concatenation,
                                    .exact = exactConcatenation,
                                    .picksCodes = true}},
      {"DEPTH_TO_SPACE", blockMove("DepthToSpace", depthToSpace)},
      {"EMBEDDING_LOOKUP", embeddingLookup},
      {"GATHER", Computation{.inputs = 2, .real = gatherSteps, .picksCodes = true}},
      {"GATHER_ND", picking("GatherND", 2, [](const Tensors& in) { return gatherSlices(in[0], in[1]); })},
      {"PACK", pickingWith("Concat", Computation::kAny, packKernel)},
      {"RESIZE_BILINEAR", resizing(resizeBilinear)},
      {"RESIZE_NEAREST_NEIGHBOR", resizing(fixed::resizeNearest)},
      {"REVERSE_V2", picking("Slice", 2, reversed)},
      {"SLICE",
       picking("Slice", 3,
               [](const Tensors& in) { return sliceBySize(in[0], in[1].toInts(), in[2].toInts()); })},
      {"SPACE_TO_BATCH_ND", pickingWith("SpaceToBatch", 3, spaceToBatchKernel)},
      {"SPACE_TO_DEPTH", blockMove("SpaceToDepth", spaceToDepth)},
      {"SPLIT", Computation{.inputs = 2, .real = splitSteps, .picksCodes = true, .dataInput = 1}},
      {"SPLIT_V", Computation{.inputs = 3, .real = splitBySizes, .picksCodes = true}},
      {"STRIDED_SLICE", pickingWith("Slice", 4, stridedSliceKernel)},
      {"TILE", picking("Tile", 2, [](const Tensors& in) { return tile(in[0], in[1].toInts()); })},
      {"TOPK_V2", Computation{.inputs = 2, .real = topValues, .picksCodes = true}},
      {"UNPACK", Computation{.real = unpackSteps, .picksCodes = true}},
  };
}

}  // namespace ql::tflite
