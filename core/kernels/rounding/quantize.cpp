#include "core/kernels/rounding/quantize.h"

#include <algorithm>
#include <cmath>

#include "core/base/crew.h"
#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/kernels/moving/movement.h"
#include "core/tensor/convert.h"
#include "core/tensor/narrow_floats.h"

namespace ql {
namespace {

/// Elements that share one scale (step 0), or take consecutive ones (step 1).
struct ScaleRun {
  std::int64_t start;
  std::int64_t length;
  const float* scale;
  const float* zero;
  std::int64_t step;
};

template <class Visitor>
void forEachScaleRun(const Shape& shape, const Quantization& q, Visitor visitor) {
  const Tensor scales = toFloat(q.scale);
  Tensor zeros = q.zeroPoint ? toFloat(q.zeroPoint) : Tensor::scalar(0.0F);
  if (zeros.size() == 1 && !q.perTensor()) zeros = broadcastTo(zeros.reshaped({}), scales.shape());
  require(zeros.size() == scales.size(), "there are {} scales, but {} zero points", scales.size(),
          zeros.size());
  const auto visit = [&](std::int64_t start, std::int64_t length, std::int64_t index, std::int64_t step) {
    visitor(ScaleRun{start, length, scales.values<float>().data() + index,
                     zeros.values<float>().data() + index, step});
  };
  if (elementCount(shape) == 0) return;
  if (q.perTensor()) {
    return forEachStretch(elementCount(shape), 1,
                          [&](std::int64_t first, std::int64_t end) { visit(first, end - first, 0, 0); });
  }

  const int axis = resolveAxis(q.grid.axis, shape.size());
  const AxisSplit split(shape, axis);
  const std::int64_t length = split.length;
  const std::int64_t inner = split.inner;
  const std::int64_t block = std::min(q.grid.blockSize, length);
  const std::int64_t blocks = block > 0 ? (length + block - 1) / block : 0;
  if (scales.size() != (block > 0 ? split.outer * blocks * inner : length)) {
    fail("scales of shape {} do not fit axis {} of shape {}", formatShape(scales.shape()), axis,
         formatShape(shape));
  }
  const auto visitLine = [&](std::int64_t line) {
    if (inner > 1) {
      const std::int64_t k = line % length;
      visit(line * inner, inner, block > 0 ? (line / length * blocks + k / block) * inner : k,
            block > 0 ? 1 : 0);
    } else if (block <= 0) {
      visit(line * length, length, 0, 1);
    } else {
      for (std::int64_t b = 0; b < blocks; ++b)
        visit(line * length + b * block, std::min(block, length - b * block), line * blocks + b, 0);
    }
  };
  const std::int64_t lineLength = inner > 1 ? inner : length;
  forEachStretch(elementCount(shape) / lineLength, lineLength, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t line = first; line < end; ++line) visitLine(line);
  });
}

/// Applies `function(value, scale, zero)` along a run, in two loops that each vectorize.
template <class In, class Out, class Function>
[[gnu::always_inline]] inline void mapRun(const In* in, Out* out, const ScaleRun run, Function function) {
  in += run.start;
  out += run.start;
  if (run.step == 0) {
    const float scale = *run.scale;
    const float zero = *run.zero;
    for (std::int64_t i = 0; i < run.length; ++i) out[i] = function(in[i], scale, zero);
  } else {
    for (std::int64_t i = 0; i < run.length; ++i) out[i] = function(in[i], run.scale[i], run.zero[i]);
  }
}

template <class T>
[[gnu::always_inline]] inline T roundTie(Tie tie, T value) {
  const T even = std::rint(value);
  if (tie == Tie::ToEven) return even;
  // Adding a half and flooring would be wrong just below a tie.
  const T half = static_cast<T>(0.5);
  const T other = tie == Tie::Up ? value + half : value + std::copysign(half, value);
  return std::abs(value - even) == half ? other : even;
}

/// Only the fraction of a zero point goes into the rounding, so that ties fall as formats define them.
template <class T>
[[gnu::always_inline]] inline T codeOf(T value, T scale, T zero, Tie tie, T lowest, T highest) {
  const T whole = std::floor(zero);
  const T code = roundTie(tie, value / scale + (zero - whole)) + whole;
  return std::min(highest, std::max(lowest, code));
}

template <class Code>
[[gnu::always_inline]] inline void roundRunTo(const float* in, Code* out, const ScaleRun& run,
                                              const Grid& grid) {
  const auto lowest = static_cast<float>(grid.lowest);
  const auto highest = static_cast<float>(grid.highest);
  const Tie tie = grid.tie;
  if (tie == Tie::ToEven) {
    mapRun(in, out, run, [=](float x, float scale, float zero) {
      return static_cast<Code>(codeOf(x, scale, zero, Tie::ToEven, lowest, highest));
    });
  } else {
    mapRun(in, out, run, [=](float x, float scale, float zero) {
      return static_cast<Code>(codeOf(x, scale, zero, tie, lowest, highest));
    });
  }
}
QL_VECTORIZED void roundRun(const float* in, float* out, const ScaleRun& run, const Grid& grid) {
  roundRunTo(in, out, run, grid);
}
QL_VECTORIZED void roundRun(const float* in, std::int8_t* out, const ScaleRun& run, const Grid& grid) {
  roundRunTo(in, out, run, grid);
}
QL_VECTORIZED void roundRun(const float* in, std::uint8_t* out, const ScaleRun& run, const Grid& grid) {
  roundRunTo(in, out, run, grid);
}

/// The usual case, in one pass.
template <class Code>
Tensor quantizeToBytes(const Tensor& x, const Quantization& q) {
  const Tensor source = toFloat(x);
  Tensor codes(q.grid.codeType, x.shape());
  forEachScaleRun(x.shape(), q, [&](const ScaleRun& run) {
    roundRun(source.values<float>().data(), codes.mutableValues<Code>().data(), run, q.grid);
  });
  return codes;
}

template <class T>
[[gnu::always_inline]] inline void dequantizeRunOf(const T* in, float* out, const ScaleRun& run) {
  mapRun(in, out, run,
         [](T code, float scale, float zero) { return (static_cast<float>(code) - zero) * scale; });
}
template <class T>
void dequantizeRun(const T* in, float* out, const ScaleRun& run) {
  dequantizeRunOf(in, out, run);
}
QL_VECTORIZED void dequantizeRun(const std::int8_t* in, float* out, const ScaleRun& run) {
  dequantizeRunOf(in, out, run);
}
QL_VECTORIZED void dequantizeRun(const std::uint8_t* in, float* out, const ScaleRun& run) {
  dequantizeRunOf(in, out, run);
}

/// Whole codes, as float32 where that can hold them all and as float64 otherwise.
Tensor roundedCodes(const Tensor& x, const Quantization& q) {
  const Tensor source = toFloat(x);
  const float* in = source.values<float>().data();
  const Grid& grid = q.grid;
  Tensor codes(grid.bits() > 24 ? DType::Float64 : DType::Float32, x.shape());
  forEachScaleRun(x.shape(), q, [&](const ScaleRun& run) {
    if (codes.type() == DType::Float64) {
      mapRun(in, codes.mutableValues<double>().data(), run, [&](double value, double scale, double zero) {
        return codeOf(value, scale, zero, grid.tie, grid.lowest, grid.highest);
      });
    } else if (isFloat(grid.codeType)) {
      mapRun(in, codes.mutableValues<float>().data(), run, [&](float value, float scale, float zero) {
        return roundToNarrowFloat(value / scale + zero, grid.codeType, std::isfinite(grid.highest));
      });
    } else {
      roundRun(in, codes.mutableValues<float>().data(), run, grid);
    }
  });
  return codes;
}

}  // namespace

Tensor quantize(const Tensor& x, const Quantization& quantization) {
  const DType type = quantization.grid.codeType;
  if (type == DType::Int8) return quantizeToBytes<std::int8_t>(x, quantization);
  if (type == DType::UInt8) return quantizeToBytes<std::uint8_t>(x, quantization);
  const Tensor codes = roundedCodes(x, quantization);
  if (isFloat(type)) return codes.relabelled(type);
  if (codes.type() == DType::Float64) return cast(codes, type);
  Tensor result(type, x.shape());
  visitStorage(type, [&]<class T>(T) {
    std::ranges::transform(codes.values<float>(), result.mutableValues<T>().begin(),
                           [](float code) { return static_cast<T>(static_cast<std::int32_t>(code)); });
  });
  return result;
}

Tensor dequantize(const Tensor& codes, const Quantization& quantization) {
  Tensor result(DType::Float32, codes.shape());
  float* out = result.mutableValues<float>().data();
  visitStorage(codes.type(), [&]<class T>(T) {
    const T* in = codes.values<T>().data();
    forEachScaleRun(codes.shape(), quantization, [&](const ScaleRun& run) { dequantizeRun(in, out, run); });
  });
  return result;
}

Tensor fakeQuantize(const Tensor& x, const Quantization& quantization) {
  return dequantize(roundedCodes(x, quantization), quantization);
}

Tensor toUnroundedCodes(const Tensor& x, const Quantization& quantization) {
  const Tensor source = toFloat(x);
  Tensor codes(DType::Float32, x.shape());
  forEachScaleRun(x.shape(), quantization, [&](const ScaleRun& run) {
    mapRun(source.values<float>().data(), codes.mutableValues<float>().data(), run,
           [](float value, float scale, float zero) { return value / scale + zero; });
  });
  return codes;
}

Tensor centerCodes(const Tensor& codes, const Tensor& zeroPoint, int axis) {
  const Tensor ones = Tensor::filled(DType::Float32, {zeroPoint ? zeroPoint.size() : 1}, 1);
  return dequantize(codes, {.grid = {.axis = axis}, .scale = ones, .zeroPoint = zeroPoint});
}

Quantization quantizationForRange(const Grid& grid, const Tensor& lowest, const Tensor& highest,
                                  bool symmetric) {
  Quantization result{
      .grid = grid, .scale = {DType::Float32, lowest.shape()}, .zeroPoint = {DType::Float32, lowest.shape()}};
  const double middle = std::ceil((grid.lowest + grid.highest) / 2);
  for (std::int64_t index = 0; index < lowest.size(); ++index) {
    const double low = std::min(lowest.at(index), 0.0);
    const double high = std::max(highest.at(index), 0.0);
    double scale = symmetric ? std::max(-low, high) / std::max(grid.highest - middle, 1.0)
                             : (high - low) / (grid.highest - grid.lowest);
    if (!std::isnormal(static_cast<float>(scale))) scale = 1;
    result.scale.mutableValues<float>()[index] = static_cast<float>(scale);
    result.zeroPoint.mutableValues<float>()[index] = static_cast<float>(
        symmetric ? middle : std::clamp(std::rint(grid.lowest - low / scale), grid.lowest, grid.highest));
  }
  return result;
}

}  // namespace ql
