#include <algorithm>
#include <cmath>

#include "core/lowering/onnx/common.h"
#include "core/tensor/narrow_floats.h"

namespace ql::onnx_ops {
namespace {

void changeShape(NodeLowering& n, Slots operands, Function function) {
  emitMove(n, "Reshape", std::move(operands), n.output(), std::move(function));
}

/// A list that older opsets give as an attribute and newer ones as an input.
SlotId listOperand(NodeLowering& n, const char* name, std::size_t index) {
  return n.has(name) ? listAttribute(n, name) : n.optionalInput(index);
}

/// The axes that a list names, from 0 up; the first `fallback` axes when it is absent.
Ints axesIn(const Tensor& list, int rank, std::int64_t fallback) {
  Ints axes = list ? list.toInts() : countingUp(fallback).toInts();
  for (std::int64_t& axis : axes) axis = resolveAxis(axis, rank);
  return axes;
}

void lowerReshape(NodeLowering& n) {
  changeShape(n, n.inputs(2, 2), [allowZero = n.flag("allowzero")](const Tensors& in) {
    Shape shape = in[1].toInts();
    for (int axis = 0; axis < shape.size() && !allowZero; ++axis) {
      if (shape[axis] == 0) shape[axis] = in[0].dim(axis);
    }
    return reshape(in[0], shape);
  });
}

void lowerFlatten(NodeLowering& n) {
  changeShape(n, {n.input()}, [axis = n.integer("axis", 1)](const Tensors& in) {
    const Shape& shape = in[0].shape();
    const int first = axis == in[0].rank() ? in[0].rank() : resolveAxis(axis, shape.size());
    return in[0].reshaped({productOf(shape, 0, first), productOf(shape, first, shape.size())});
  });
}

void lowerSqueeze(NodeLowering& n) {
  changeShape(n, {n.input(), listOperand(n, "axes", 1)},
              [](const Tensors& in) { return squeeze(in[0], in[1] ? in[1].toInts() : Ints{}); });
}

void lowerUnsqueeze(NodeLowering& n) {
  changeShape(n, {n.input(), listOperand(n, "axes", 1)},
              [](const Tensors& in) { return unsqueeze(in[0], in[1].toInts()); });
}

void lowerDropout(NodeLowering& n) {
  n.ignore({"ratio", "seed"});
  emitMove(n, "Identity", n.inputs(1, 3), n.output(), [](const Tensors& in) {
    if (in[2] && in[2].item() != 0 && (!in[1] || in[1].item() != 0)) refuse("training mode is not supported");
    return in[0];
  });
  if (!wantsOutput(n, 1)) return;
  n.emit({.op = "Dropout", .role = Role::Describe}, {n.input()}, n.output(1),
         [](const Tensors& in) { return Tensor::filled(DType::Bool, in[0].shape(), 1); });
}

enum class PowerRounding : std::uint8_t { Up, Down, Nearest };

double toPowerOfTwo(double value, PowerRounding rounding, bool saturate) {
  const DTypeInfo& info = infoOf(DType::Float8E8M0);
  if (std::isnan(value)) return value;
  double power = std::abs(value);
  if (std::isfinite(power) && power > 0) {
    const double below = std::ldexp(1.0, std::ilogb(power));
    const bool up = rounding == PowerRounding::Up ? power > below : power >= 1.5 * below;
    power = up && rounding != PowerRounding::Down ? 2 * below : below;
  }
  const double held = std::clamp(power, info.lowest, info.highest);
  return saturate || held == power ? held : NAN;
}

/// Casting to an 8-bit float has options of its own.
std::function<Tensor(const Tensor&, DType)> converterOf(NodeLowering& n) {
  const auto rounding = choice<PowerRounding>(n, "round_mode", {"up", "down", "nearest"});
  return [rounding, saturate = n.flag("saturate", true)](const Tensor& x, DType type) {
    if (!isFloat(type) || infoOf(type).bits != 8) return cast(x, type);
    const Tensor rounded = mapElements(cast(x, DType::Float64), [=](double value) -> double {
      return type == DType::Float8E8M0 ? toPowerOfTwo(value, rounding, saturate)
                                       : roundToNarrowFloat(value, type, saturate);
    });
    return toFloat(rounded).relabelled(type);
  };
}

void emitConversion(NodeLowering& n, DType type) {
  n.emit({.op = "Cast", .role = Role::Move, .grid = Grid::of(type)}, {n.input()}, n.output(),
         [type, convert = converterOf(n)](const Tensors& in) { return convert(in[0], type); });
}

DType targetTypeOf(NodeLowering& n) {
  const std::optional<DType> type = typeAttribute(n, "to");
  require(type.has_value(), "attribute '{}' is missing", "to");
  return *type;
}

void lowerCastLike(NodeLowering& n) {
  if (const std::optional<DType> type = knownType(n.plan(), n.input(1))) return emitConversion(n, *type);
  // Only the type of the second input counts, and an empty tensor carries that.
  const SlotId like = n.emit({.op = "Shape", .role = Role::Describe}, {n.input(1)}, kNone,
                             [](const Tensors& in) { return Tensor(in[0].type(), {0}); });
  emitMove(n, "CastLike", {n.input(), like}, n.output(),
           [convert = converterOf(n)](const Tensors& in) { return convert(in[0], in[1].type()); });
}

void lowerBitCast(NodeLowering& n) {
  compute(n, {n.input()}, [type = targetTypeOf(n)](const Tensors& in) {
    const DTypeInfo& from = infoOf(in[0].type());
    if (from.bits != infoOf(type).bits || from.bits != 8 * from.storageBytes)
      refuse("the bits of {} cannot be read as {}", from.name, nameOf(type));
    const std::string_view bits(reinterpret_cast<const char*>(in[0].bytes()), in[0].byteSize());
    return unpack(type, in[0].shape(), Bytes::copyOf(bits));
  });
}

void lowerSlice(NodeLowering& n) {
  const Slots operands{n.input(), listOperand(n, "starts", 1), listOperand(n, "ends", 2),
                       listOperand(n, "axes", 3), n.optionalInput(4)};
  compute(n, operands, [](const Tensors& in) {
    const Ints starts = in[1].toInts();
    const Ints ends = in[2].toInts();
    const Ints axes = axesIn(in[3], in[0].rank(), in[1].size());
    const Ints steps = in[4] ? in[4].toInts() : Ints(axes.size(), 1);
    for (const Ints* list : {&starts, &ends, &steps})
      require(list->size() == axes.size(), "{} values are given for {} axes", list->size(), axes.size());
    std::vector<SliceRange> ranges(in[0].rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      // Unlike Python, a start before the axis still takes its first element when going backwards.
      ranges[axes[i]] = {std::max(starts[i], -in[0].dim(axes[i])), ends[i], steps[i]};
    }
    return slice(in[0], ranges);
  });
}

void lowerSplit(NodeLowering& n) {
  const std::int64_t count = std::ssize(n.node().outputs);
  require(count > 0 && n.integer("num_outputs", count) == count,
          "the number of parts is not that of the outputs");
  n.emitMany({.op = "Split"}, {n.input(), listOperand(n, "split", 1)}, slotsOf(n.node().outputs),
             [count, axis = n.integer("axis", 0)](const Tensors& in) {
               if (in[1].size() > 0) return split(in[0], axis, in[1].toInts());
               Ints lengths(count, (in[0].dim(axis) + count - 1) / count);
               lengths.back() = in[0].dim(axis) - lengths[0] * (count - 1);
               return split(in[0], axis, lengths);
             });
}

void lowerPad(NodeLowering& n) {
  constexpr std::array kModes{PadMode::Constant, PadMode::Edge, PadMode::Reflect, PadMode::Wrap};
  const PadMode mode = kModes.at(choiceIndex(n, "mode", {"constant", "edge", "reflect", "wrap"}));
  const Slots operands{n.input(), listOperand(n, "pads", 1),
                       n.has("value") ? floatConstant(n, n.real("value", 0)) : n.optionalInput(2),
                       n.optionalInput(3)};
  emitMove(n, "Pad", operands, n.output(), [mode](const Tensors& in) {
    const Ints pads = in[1].toInts();
    const Ints axes = axesIn(in[3], in[0].rank(), in[0].rank());
    require(pads.size() == 2 * axes.size(), "{} values are given for {} axes", pads.size(), axes.size());
    Ints before(in[0].rank());
    Ints after(in[0].rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      before[axes[i]] = pads[i];
      after[axes[i]] = pads[axes.size() + i];
    }
    return pad(in[0], before, after, mode, in[2].size() > 0 ? in[2] : Tensor{});
  });
}

void lowerCenterCropPad(NodeLowering& n) {
  compute(n, {n.input(0), n.input(1), listAttribute(n, "axes")}, [](const Tensors& in) {
    const Shape wanted = in[1].toInts();
    const Ints axes = axesIn(in[2], in[0].rank(), in[0].rank());
    require(wanted.size() == axes.size(), "{} values are given for {} axes", wanted.size(), axes.size());
    elementCount(wanted);
    Ints before(in[0].rank());
    Ints after(in[0].rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::int64_t change = wanted[i] - in[0].dim(axes[i]);
      before[axes[i]] = change / 2;
      after[axes[i]] = change - change / 2;
    }
    return pad(in[0], before, after);
  });
}

void lowerExpand(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [](const Tensors& in) {
    elementCount(in[1].toInts());
    return broadcastTo(in[0], broadcastShapes(in[0].shape(), in[1].toInts()));
  });
}

std::int64_t spatialBlockOf(NodeLowering& n) {
  const auto size = n.attribute<std::int64_t>("blocksize");
  require(size > 0 && size <= INT16_MAX, "attribute '{}' is out of range", "blocksize");
  return size;
}

void lowerDepthToSpace(NodeLowering& n) {
  const bool depthFirst = choiceIndex(n, "mode", {"DCR", "CRD"}) == 0;
  compute(n, {n.input()}, [depthFirst, block = spatialBlockOf(n)](const Tensors& in) {
    requireRank(in[0], 4);
    const Shape& s = in[0].shape();
    const std::int64_t depth = s[1] / (block * block);
    const Tensor moved =
        depthFirst ? transpose(in[0].reshaped({s[0], block, block, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2})
                   : transpose(in[0].reshaped({s[0], depth, block, block, s[2], s[3]}), {0, 1, 4, 2, 5, 3});
    return moved.reshaped({s[0], depth, s[2] * block, s[3] * block});
  });
}

void lowerSpaceToDepth(NodeLowering& n) {
  compute(n, {n.input()}, [block = spatialBlockOf(n)](const Tensors& in) {
    requireRank(in[0], 4);
    const Shape& s = in[0].shape();
    const Tensor blocks = in[0].reshaped({s[0], s[1], s[2] / block, block, s[3] / block, block});
    return transpose(blocks, {0, 3, 5, 1, 2, 4})
        .reshaped({s[0], s[1] * block * block, s[2] / block, s[3] / block});
  });
}

void lowerTrilu(NodeLowering& n) {
  const Relation kept = n.flag("upper", true) ? Relation::GreaterOrEqual : Relation::LessOrEqual;
  compute(n, n.inputs(1, 2), [kept](const Tensors& in) {
    const Tensor k = in[1] ? in[1].reshaped({}) : Tensor::zeros(DType::Int64, {});
    return select(relate(kept, diagonalNumbers(in[0]), k), in[0], Tensor::zeros(in[0].type(), {}));
  });
}

}  // namespace

Operators movementOperators() {
  using N = NodeLowering;
  return {
      {"Identity", 1, [](N& n) { emitIdentity(n, n.input(), n.output()); }},
      {"Dropout", 7, lowerDropout},
      {"Cast", 6, [](N& n) { emitConversion(n, targetTypeOf(n)); }},
      {"CastLike", 15, lowerCastLike},
      {"BitCast", 26, lowerBitCast},
      {"Reshape", 5, lowerReshape},
      {"Flatten", 1, lowerFlatten},
      {"Squeeze", 1, lowerSqueeze},
      {"Unsqueeze", 1, lowerUnsqueeze},
      {"Transpose", 1, [](N& n) { emitTranspose(n, n.input(), listAttribute(n, "perm"), n.output()); }},
      {"Concat", 4,
       [](N& n) { emitConcat(n, variadicInputs(n), n.attribute<std::int64_t>("axis"), n.output()); }},
      {"Split", 2, lowerSplit},
      {"Slice", 1, lowerSlice},
      {"Gather", 1, [](N& n) { emitGather(n, n.input(0), n.input(1), n.integer("axis", 0), 0, n.output()); }},
      {"Pad", 2, lowerPad},
      {"CenterCropPad", 18, lowerCenterCropPad},
      {"Expand", 8, lowerExpand},
      {"Tile", 6,
       [](N& n) {
         compute(n, n.inputs(2, 2), [](const Tensors& in) { return tile(in[0], in[1].toInts()); });
       }},
      {"DepthToSpace", 1, lowerDepthToSpace},
      {"SpaceToDepth", 1, lowerSpaceToDepth},
      {"Trilu", 14, lowerTrilu},
  };
}

}  // namespace ql::onnx_ops
