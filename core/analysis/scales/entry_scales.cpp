#include "core/analysis/scales/entry_scales.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/match/data_flow.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

void applyToParameters(Quantization& quantization, const std::function<Tensor(const Tensor&)>& change) {
  quantization.scale = change(quantization.scale);
  if (quantization.zeroPoint.size() > 1) quantization.zeroPoint = change(quantization.zeroPoint);
}

int blockAxisBeside(int channelAxis) { return channelAxis == 0 ? 1 : channelAxis - 1; }

/// AIMET 0.6.1 lists blocks as if they were channels. 0 for scales that are no such blocks.
std::int64_t unstatedBlockSize(const Shape& shape, int channelAxis, std::int64_t scales) {
  if (shape.size() < 2 || scales == shape[channelAxis] || scales % shape[channelAxis] != 0) return 0;
  const std::int64_t blocks = scales / shape[channelAxis];
  const std::int64_t length = shape[blockAxisBeside(channelAxis)];
  // A matrix that a Transpose reads has its channels along the other axis.
  const bool otherAxis = shape.size() == 2 && scales == length;
  return length % blocks == 0 && !otherAxis ? length / blocks : 0;
}

/// A convolution has one scale for a block at all of its kernel's positions.
void spreadBlocks(Quantization& quantization, const Shape& shape, int channelAxis, bool statesAxis) {
  Grid& grid = quantization.grid;
  require(shape.size() >= 2, "blocks do not fit shape {}", formatShape(shape));
  if (!statesAxis) grid.axis = blockAxisBeside(channelAxis);
  grid.axis = resolveAxis(grid.axis, shape.size());
  Shape blocks = shape;
  blocks[grid.axis] = (shape[grid.axis] + grid.blockSize - 1) / grid.blockSize;
  applyToParameters(quantization, [&](Tensor given) {
    if (given.rank() != blocks.size()) {
      require(given.size() == shape[channelAxis] * blocks[grid.axis] && channelAxis != grid.axis,
              "{} scales do not fit blocks of {} in shape {}", given.size(), grid.blockSize,
              formatShape(shape));
      given = given.reshaped({shape[channelAxis], blocks[grid.axis]});
      Shape sparse(shape.size(), 1);
      sparse[channelAxis] = shape[channelAxis];
      sparse[grid.axis] = blocks[grid.axis];
      given = (channelAxis > grid.axis ? transpose(given, {1, 0}) : given).reshaped(sparse);
    }
    return broadcastTo(given, blocks);
  });
}

void spreadChannels(Quantization& quantization, const Shape& shape, int channelAxis,
                    const ScaleEntry& entry) {
  const std::int64_t count = quantization.scale.size();
  int& axis = quantization.grid.axis;
  axis = entry.statesAxis ? resolveAxis(axis, shape.size()) : channelAxis;
  // ncnn has a scale for each group of a depthwise convolution.
  const bool byGroup = entry.subject == ScaleEntry::Subject::WeightsOfNode && shape[axis] % count == 0;
  if (shape[axis] != count && !entry.statesAxis && !byGroup && std::ranges::count(shape, count) == 1)
    axis = static_cast<int>(std::ranges::find(shape, count) - shape.begin());
  require(shape[axis] == count || byGroup, "{} scales do not fit axis {} of shape {}", count, axis,
          formatShape(shape));
  applyToParameters(quantization, [&](const Tensor& given) {
    return broadcastTo(given.reshaped({count, 1}), {count, shape[axis] / count}).reshaped({shape[axis]});
  });
}

Quantization overRangeOf(const Tensor& values, const Grid& grid, const Ints& axes, bool symmetric) {
  return quantizationForRange(grid, reduce(ReduceOp::Min, values, axes, false),
                              reduce(ReduceOp::Max, values, axes, false), symmetric);
}

}  // namespace

int outputChannelAxisOf(const Graph& graph, ValueId weights, int rank) {
  for (const NodeId id : graph.values[weights].consumers) {
    const Node& reader = graph.nodes[id];
    if (rank < 2 || reader.inputs.size() < 2 || reader.inputs[1] != weights) continue;
    const auto flag = reader.attributes.find("transB");
    const auto* transposed =
        flag == reader.attributes.end() ? nullptr : std::get_if<std::int64_t>(&flag->second);
    if (reader.op == "ConvTranspose" || (reader.op == "Gemm" && (transposed == nullptr || *transposed == 0)))
      return 1;
    if (reader.op == "MatMul") return rank - 1;
  }
  return 0;
}

std::string whatEntryLacks(const Plan& plan, ValueId value, const ScaleEntry& entry) {
  const Tensor& given = entry.quantization->scale;
  if (!given) return constantOrAbsent(plan, value).size() > 0 ? "" : tr("it has a width, but no range");
  const auto scales = given.values<float>();
  const auto bad =
      std::ranges::find_if(scales, [](float scale) { return !std::isfinite(scale) || scale <= 0; });
  return bad == scales.end() ? "" : tr("its scale is {}", *bad);
}

Quantization fitEntry(const Plan& plan, ValueId value, const ScaleEntry& entry) {
  Quantization result = *entry.quantization;
  const Tensor constant = constantOrAbsent(plan, value);
  if (!result.scale) return overRangeOf(toFloat(constant), result.grid, axesFrom(0, constant.rank()), false);
  const auto scales = result.scale.values<float>();
  require(!scales.empty() && (result.zeroPoint.size() <= 1 || result.zeroPoint.size() == scales.size()),
          "there are {} scales, but {} zero points", scales.size(), result.zeroPoint.size());
  if (result.zeroPoint.size() == 0) result.zeroPoint = {};
  if (result.perTensor()) {
    result.grid.blockSize = 0;
    result.scale = result.scale.reshaped({});
  } else if (!constant) {
    require(result.grid.blockSize == 0, "blocks are supported only for weights");
    if (!entry.statesAxis) result.grid.axis = 1;
    applyToParameters(result, [](const Tensor& given) { return given.reshaped({given.size()}); });
  } else {
    require(constant.size() > 1, "{} scales do not fit axis {} of shape {}", scales.size(), 0,
            formatShape(constant.shape()));
    const int channelAxis = outputChannelAxisOf(plan.graph(), value, constant.rank());
    if (result.grid.blockSize == 0 && !entry.statesAxis)
      result.grid.blockSize = unstatedBlockSize(constant.shape(), channelAxis, result.scale.size());
    result.grid.blockSize > 0 ? spreadBlocks(result, constant.shape(), channelAxis, entry.statesAxis)
                              : spreadChannels(result, constant.shape(), channelAxis, entry);
  }
  return result;
}

Quantization symmetricWeights(const Plan& plan, ValueId weights, bool perChannel) {
  const Tensor values = toFloat(plan.constant(weights));
  Grid grid{.lowest = -INT8_MAX};
  Ints axes = axesFrom(0, values.rank());
  if (perChannel) {
    grid.axis = outputChannelAxisOf(plan.graph(), weights, values.rank());
    std::erase(axes, grid.axis);
  }
  return overRangeOf(values, grid, axes, true);
}

}  // namespace ql
