#include "core/kernels/fixed_point/fixed_point_reduce.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <bit>
#include <cmath>

#include "core/base/error.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/fixed_point/fixed_point_unary.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/spatial/pool.h"

namespace ql::fixed {
namespace {

using Row = std::span<std::int32_t>;

/// `work` replaces the codes of each row along the last axis.
Tensor mapRows(const Tensor& x, DType type, const std::function<void(Row)>& work) {
  Tensor codes = cast(x, DType::Int32).clone();
  const std::int64_t length = x.dim(-1);
  for (std::int64_t start = 0; start < codes.size(); start += length)
    work(codes.mutableValues<std::int32_t>().subspan(start, length));
  return cast(codes, type);
}

/// The exponentials of 8-bit codes, by how far they lie below the largest of their row.
class Exponentials {
 public:
  static constexpr int kLogFractionBits = 26;
  static constexpr int kSumFractionBits = 19;

  explicit Exponentials(double scale) : values_(256) {
    const double factor = std::min(std::ldexp(scale, kLogFractionBits), double{INT32_MAX});
    require(factor >= 1, "a scale of {} is too small for a softmax", scale);
    toLog_ = Multiplier::of(factor / 4);
    toLog_.exponent += 2;
    farthest_ = static_cast<std::int32_t>(std::ldexp(31.0, kLogFractionBits - toLog_.exponent));
    for (std::int32_t distance = 0; distance < values_.size() && distance <= farthest_; ++distance)
      values_[distance] =
          exp_on_negative_values(gemmlowp::FixedPoint<std::int32_t, 5>::FromRaw(logAt(distance))).raw();
  }

  /// Anything further below counts as zero.
  std::int32_t farthest() const { return farthest_; }
  std::int32_t logAt(std::int32_t distance) const { return toLog_(-distance); }
  /// With 31 bits of fraction.
  std::int32_t at(std::int32_t distance) const { return values_[static_cast<std::uint8_t>(distance)]; }
  std::int32_t sumOver(Row row, std::int32_t largest) const {
    std::int64_t sum = 0;
    for (const std::int32_t code : row) sum += shiftRight(at(largest - code), 31 - kSumFractionBits);
    return static_cast<std::int32_t>(std::min<std::int64_t>(sum, INT32_MAX));
  }

 private:
  Multiplier toLog_;
  std::int32_t farthest_;
  std::vector<std::int32_t> values_;
};

Tensor softmaxOfWideCodes(const Tensor& x, float beta, const Coding& input) {
  constexpr double kCodes = UINT16_MAX;
  static const CodeFunction exponential =
      interpolated<double>([](double v) { return std::exp(v); }, 10 / kCodes, INT16_MAX, 2 / kCodes);
  static const CodeFunction reciprocal =
      interpolated<double>([](double v) { return 1 / (1 + v); }, 1 / kCodes, INT16_MIN, 2 / kCodes);
  const Coding all = Coding::of(DType::Int16, 1, 0);
  const Multiplier toExponent = Multiplier::of(input.scale * beta / (10 / kCodes));
  return mapRows(x, DType::Int16, [&](Row row) {
    const std::int32_t largest = std::ranges::max(row);
    std::int64_t sum = 0;
    for (std::int32_t& code : row) {
      code = exponential(all.clamp(std::int64_t{toExponent(code - largest)} + INT16_MAX));
      sum += code;
    }
    sum = std::clamp<std::int64_t>(sum, 2, INT32_MAX);
    const int zeros = std::countl_zero(static_cast<std::uint32_t>(sum));
    // The sum's leading digits, from 1 to 2, spread over all of int16.
    const std::int64_t share = reciprocal(all.clamp((((sum << (zeros - 1)) + (1 << 13)) >> 14) - (3 << 15)));
    const int shift = 31 - zeros;
    for (std::int32_t& code : row)
      code = std::max(all.clamp((code * share + (1 << (shift - 1))) >> shift), 0);
  });
}

Tensor product(const Tensor& x, const Ints& axes, const Shape& shape, std::int64_t count, const Coding& input,
               const Coding& output) {
  Ints order;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  // Each factor takes its share of the rescaling, so that the running product stays small.
  const Multiplier share =
      Multiplier::of(input.scale / std::pow(double{output.scale}, 1.0 / static_cast<double>(count)));
  const Tensor rows = mapRows(reshape(transpose(x, order), {-1, count}), output.type, [&](Row row) {
    std::int64_t running = row[0] - input.zero;
    for (const std::int32_t code : row.subspan(1)) running = share.wide(running * (code - input.zero));
    row[0] = output.encode(share.wide(running));
  });
  return sliceAxis(rows, 1, 0, 1).reshaped(shape);
}

}  // namespace

Tensor reduce(ReduceOp op, const Tensor& x, const Ints& axes, bool keepDims, const Coding& input,
              const Coding& output) {
  const Tensor sums = ql::reduce(ReduceOp::Sum, cast(x, DType::Int64), axes, keepDims);
  if (x.size() == 0) return Tensor::zeros(output.type, sums.shape());
  const std::int64_t count = x.size() / sums.size();
  if (op == ReduceOp::Product) return product(x, axes, sums.shape(), count, input, output);
  if (op == ReduceOp::Sum && input.type == DType::Int8) {
    // The reference kernel misreads int8 as uint8, so this follows the default one, which rescales in float.
    const float scale = input.scale / output.scale;
    const float offset = static_cast<float>(-input.zero) * scale * static_cast<float>(count);
    const auto encode = [=](float sum) { return output.encode(std::llround(sum * scale + offset)); };
    return cast(mapElements(toFloat(sums), encode), output.type);
  }
  Multiplier multiplier = Multiplier::of(double{input.scale} / output.scale);
  if (op == ReduceOp::Mean) {
    const int shift = std::min({static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 1, 32,
                                31 + multiplier.exponent});
    multiplier = {static_cast<std::int32_t>((std::int64_t{multiplier.mantissa} << shift) / count),
                  multiplier.exponent - shift};
  }
  const Tensor offset = Tensor::scalar(-input.zero * count);
  return rescale(sums.reshaped({sums.size(), 1}), offset, {.multipliers = {multiplier}, .output = output})
      .reshaped(sums.shape());
}

Tensor averagePool(const Tensor& x, const Window& window, const Coding& output) {
  const Shape onePlane = shapeIn(Layout::ChannelsLast, 1, 1, spatialShapeOf(x.shape(), Layout::ChannelsLast));
  const Tensor sums = pool(PoolOp::Sum, cast(x, DType::Float64), window, Layout::ChannelsLast);
  const Tensor counts =
      pool(PoolOp::Sum, Tensor::filled(DType::Float64, onePlane, 1), window, Layout::ChannelsLast);
  const auto average = [output](double sum, double count) {
    return output.clamp(std::llround(sum / std::max(count, 1.0)));
  };
  return cast(zipElements<double, std::int32_t>(sums, counts, DType::Int32, average), output.type);
}

Tensor softmax(const Tensor& x, float beta, const Coding& input, DType output) {
  if (input.isWide()) return softmaxOfWideCodes(x, beta, input);
  const Exponentials exponentials(double{beta} * input.scale);
  const Coding all = Coding::of(output, 1, 0);
  return mapRows(x, output, [&](Row row) {
    const std::int32_t largest = std::ranges::max(row);
    const Multiplier inverse = Multiplier::reciprocalOf(exponentials.sumOver(row, largest));
    const int shift = 31 - infoOf(output).bits - Exponentials::kSumFractionBits - inverse.exponent;
    for (std::int32_t& code : row)
      code = all.clamp(std::int64_t{all.lowest} +
                       shiftRight(multiplyHigh(inverse.mantissa, exponentials.at(largest - code)), shift));
  });
}

Tensor logSoftmax(const Tensor& x, const Coding& input) {
  if (input.isWide()) refuse("type {} is not supported", nameOf(input.type));
  const Exponentials exponentials(input.scale);
  constexpr int kOutputFractionBits = 4;
  return mapRows(x, input.type, [&](Row row) {
    const std::int32_t largest = std::ranges::max(row);
    const double sum = std::ldexp(exponentials.sumOver(row, largest), -Exponentials::kSumFractionBits);
    const std::int64_t logSum = std::llround(std::ldexp(std::log(sum), Exponentials::kLogFractionBits));
    for (std::int32_t& code : row) {
      const std::int32_t distance = largest - code;
      const std::int64_t logarithm =
          distance > exponentials.farthest() ? INT32_MIN : exponentials.logAt(distance) - logSum;
      code = input.clamp(input.highest +
                         shiftRight(static_cast<std::int32_t>(std::max<std::int64_t>(logarithm, INT32_MIN)),
                                    Exponentials::kLogFractionBits - kOutputFractionBits));
    }
  });
}

Tensor normalizeL2(const Tensor& x, const Coding& input) {
  if (input.isWide()) refuse("type {} is not supported", nameOf(input.type));
  constexpr int kFractionBits = 7;
  constexpr int kUnit = 1 << kFractionBits;
  return mapRows(x, input.type, [&](Row row) {
    std::int64_t squares = 0;
    for (const std::int32_t code : row) squares += (code - input.zero) * (code - input.zero);
    Multiplier inverse = Multiplier::inverseRootOf(static_cast<std::int32_t>(squares));
    // The int8 kernel folds the unit into the shift, and the uint8 one multiplies by it.
    const bool folded = input.type == DType::Int8;
    if (folded) inverse.exponent += kFractionBits;
    for (std::int32_t& code : row)
      code = input.clamp(std::int64_t{input.lowest} + kUnit +
                         inverse((code - input.zero) * (folded ? 1 : kUnit)));
  });
}

}  // namespace ql::fixed
