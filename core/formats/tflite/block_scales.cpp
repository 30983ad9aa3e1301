#include "core/formats/tflite/block_scales.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace ql::tflite {
namespace {

/// How many elements share a scale along each axis.
Shape blockOf(const file::Blockwise& details, const Shape& shape) {
  if (sizeOf(details.block_shape()) > 0)
    return {details.block_shape()->begin(), details.block_shape()->end()};
  // Files say that the quantized dimension is 0, and the kernels take the last.
  Shape block(shape.size(), 1);
  block.back() = details.block_size();
  return block;
}

Shape blockOf(const file::MultiAxis& details, const Shape& shape) {
  Shape block = shape;
  int previous = -1;
  for (std::uint32_t index = 0; index < sizeOf(details.quantized_dimensions()); ++index) {
    const int axis = resolveAxis(details.quantized_dimensions()->Get(index), shape.size());
    if (axis <= std::exchange(previous, axis)) refuse("this kind of quantization is not supported");
    block[axis] = 1;
  }
  if (details.block_size() > 0) block.back() = details.block_size();
  return block;
}

template <class Details>
Quantization spreadScales(const Details& details, Grid grid, const Shape& shape,
                          const std::function<Tensor(std::int32_t)>& constantAt) {
  const Shape block = blockOf(details, shape);
  require(block.size() == shape.size() && std::ranges::min(block) > 0, "blocks of {} do not fit shape {}",
          formatShape(block), formatShape(shape));
  Shape blocks;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    blocks.push_back((shape[axis] + block[axis] - 1) / block[axis]);
  const auto isLong = [](std::int64_t length) { return length > 1; };
  const int along = static_cast<int>(std::ranges::find_if(blocks, isLong) - blocks.begin());
  if (const std::int64_t count = elementCount(blocks); count <= 1) {
    blocks = {};
  } else if (count == blocks[along] && block[along] == 1) {
    grid.axis = along;
    blocks = {count};
  } else if (std::ranges::count_if(block, isLong) <= 1) {
    grid.axis = static_cast<int>(std::ranges::max_element(block) - block.begin());
    grid.blockSize = block[grid.axis];
  } else {
    refuse("blocks of {} are not supported, as they span several axes", formatShape(block));
  }
  Quantization quantization{grid, toFloat(constantAt(details.scales())).reshaped(blocks)};
  if (details.zero_points() >= 0) {
    const Tensor zeros = constantAt(details.zero_points());
    quantization.zeroPoint = zeros.size() == 1 ? zeros : zeros.reshaped(blocks);
  }
  return quantization;
}

}  // namespace

Quantization readDetailedQuantization(const file::Quantization& given, Grid grid, const Shape& shape,
                                      const std::function<Tensor(std::int32_t)>& constantAt) {
  if (const auto* details = given.details_as_Blockwise(); details != nullptr && !shape.empty())
    return spreadScales(*details, grid, shape, constantAt);
  if (const auto* details = given.details_as_MultiAxis(); details != nullptr && !shape.empty())
    return spreadScales(*details, grid, shape, constantAt);
  refuse("this kind of quantization is not supported");
}

}  // namespace ql::tflite
