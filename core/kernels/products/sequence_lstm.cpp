#include "core/kernels/products/sequence_lstm.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/arithmetic/unary.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/rounding/quantize.h"

namespace ql {
namespace {

using Lstm = SequenceLstm;

/// Gives `step` each time's [batch, features] and the state, and stacks the states that it returns.
Tensor overTime(const Lstm& lstm, const std::function<Tensor(const Tensor&, const Tensor&)>& step) {
  require(lstm.x.rank() == 3 && lstm.x.size() > 0, "a tensor of shape {} is not a batch of sequences",
          formatShape(lstm.x.shape()));
  const int axis = lstm.timeMajor ? 0 : 1;
  Tensor state = reshape(lstm.state, {lstm.x.dim(1 - axis), -1});
  Tensors states;
  for (std::int64_t time = 0; time < lstm.x.dim(axis); ++time) {
    throwIfCancelled();
    state = step(squeeze(sliceAxis(lstm.x, axis, time, time + 1), {axis}), state);
    states.push_back(unsqueeze(state, {axis}));
  }
  return concat(states, axis);
}

Tensor initialCell(const Lstm& lstm) { return reshape(lstm.cell, {lstm.x.dim(lstm.timeMajor ? 1 : 0), -1}); }

Tensor plus(const Tensor& a, const Tensor& b) { return b ? binary(BinaryOp::Add, a, b) : a; }
Tensor times(const Tensor& a, const Tensor& b) { return binary(BinaryOp::Mul, a, b); }
Tensor clipped(const Tensor& x, float limit) {
  return limit > 0 ? clamp(x, Tensor::scalar(-limit), Tensor::scalar(limit)) : x;
}

}  // namespace

Tensor runLstm(const Lstm& lstm, const TensorMap& activation, const TensorMap& beforeProduct) {
  Tensor cell = initialCell(lstm);
  return overTime(lstm, [&](const Tensor& x, const Tensor& state) {
    const Tensor previous = beforeProduct(state);
    const auto sumAt = [&](int index) {
      const Lstm::Gate& gate = lstm.gates[index];
      Tensor sum = plus(matmul(x, gate.input, false, true), matmul(previous, gate.recurrent, false, true));
      if (gate.peephole) sum = plus(sum, times(cell, gate.peephole));
      if (gate.norm) sum = times(standardize(sum, 1, 1e-8).values, gate.norm);
      return plus(sum, gate.bias);
    };
    const auto gateAt = [&](int index) { return unary(UnaryOp::Sigmoid, sumAt(index)); };
    const Tensor forget = gateAt(Lstm::kForget);
    const Tensor admit = lstm.gates[Lstm::kInput].input ? gateAt(Lstm::kInput)
                                                        : binary(BinaryOp::Sub, Tensor::scalar(1.0F), forget);
    cell = clipped(plus(times(forget, cell), times(admit, activation(sumAt(Lstm::kCell)))), lstm.cellClip);
    Tensor hidden = times(gateAt(Lstm::kOutput), activation(cell));
    if (!lstm.projection) return hidden;
    return clipped(plus(matmul(beforeProduct(hidden), lstm.projection, false, true), lstm.projectionBias),
                   lstm.projectionClip);
  });
}

namespace fixed {
namespace {

constexpr Coding kInt16{DType::Int16, 1, 0, INT16_MIN, INT16_MAX};
constexpr Coding kInt32{DType::Int32, 1, 0, INT32_MIN, INT32_MAX};
constexpr int kGateIntegerBits = 3;

/// All tensors between steps are int32.
Tensor zip(const Tensor& a, const Tensor& b,
           const std::function<std::int32_t(std::int64_t, std::int64_t)>& function) {
  return zipElements<std::int32_t>(cast(a, DType::Int32), cast(b, DType::Int32), DType::Int32, function);
}

Tensor saturatedSum(const Tensor& a, const Tensor& b) {
  return zip(a, b, [](std::int64_t first, std::int64_t second) { return kInt16.clamp(first + second); });
}

Tensor shiftedProduct(const Tensor& a, const Tensor& b, int shift) {
  return zip(a, b, [shift](std::int64_t first, std::int64_t second) {
    return static_cast<std::int16_t>(shiftRight(static_cast<std::int32_t>(first * second), shift));
  });
}

template <int IntegerBits>
std::int32_t tanhWith(std::int32_t code) {
  return gemmlowp::tanh(
             gemmlowp::FixedPoint<std::int16_t, IntegerBits>::FromRaw(static_cast<std::int16_t>(code)))
      .raw();
}

std::int32_t sigmoidOf(std::int32_t code) {
  return gemmlowp::logistic(
             gemmlowp::FixedPoint<std::int16_t, kGateIntegerBits>::FromRaw(static_cast<std::int16_t>(code)))
      .raw();
}

Tensor mapped(const Tensor& x, std::int32_t (*function)(std::int32_t)) {
  Tensor result = x.clone();
  for (std::int32_t& code : result.mutableValues<std::int32_t>()) code = function(code);
  return result;
}

Tensor normalized(const Tensor& sums, const Lstm::Gate& gate, float coefficientScale) {
  constexpr std::int64_t kUnit = 1024;
  const std::int64_t cells = sums.dim(-1);
  require(gate.norm.size() == cells && gate.bias.size() == cells,
          "a bias of {} values does not fit {} channels", gate.bias.size(), cells);
  const Ints coefficients = cast(gate.norm, DType::Int32).toInts();
  const Ints bias = cast(gate.bias, DType::Int32).toInts();
  Multiplier toGate = Multiplier::of(coefficientScale);
  toGate.exponent += 15 - kGateIntegerBits;
  Tensor result = sums.clone();
  for (std::int64_t start = 0; start < sums.size(); start += cells) {
    const auto row = result.mutableValues<std::int32_t>().subspan(start, cells);
    std::int64_t total = 0;
    std::int64_t squares = 0;
    for (const std::int64_t code : row) {
      total += code;
      squares += code * code;
    }
    const std::int64_t mean = total * kUnit / cells;
    const std::int64_t variance = (squares * (kUnit * kUnit / cells) - mean * mean) / (kUnit * kUnit);
    const Multiplier inverse = Multiplier::inverseRootOf(
        kInt32.clamp(variance >= 1 ? variance : std::llround(std::floor(10000 * coefficientScale))));
    for (std::int64_t i = 0; i < cells; ++i) {
      const std::int64_t value = static_cast<std::int32_t>(
          inverse(static_cast<std::int32_t>(kUnit * row[i] - mean)) * coefficients[i] + bias[i]);
      row[i] =
          kInt16.clamp(toGate(static_cast<std::int32_t>((value + (value > 0 ? kUnit : -kUnit) / 2) / kUnit)));
    }
  }
  return result;
}

/// `weights` are float32 already.
Tensor product(const Tensor& codes, const Coding& coding, const Tensor& weights, const Tensor& bias,
               float factor, const Coding& output) {
  const Tensor sums = matmulExact(centerCodes(codes, Tensor::scalar(coding.zero)), weights, true);
  return rescale(sums, bias, {.multipliers = {Multiplier::of(factor)}, .output = output});
}

}  // namespace

Tensor runLstm(const Lstm& lstm, const LstmCodings& codings) {
  constexpr std::array kTanhByIntegerBits{tanhWith<0>, tanhWith<1>, tanhWith<2>, tanhWith<3>,
                                          tanhWith<4>, tanhWith<5>, tanhWith<6>};
  const auto cellExponent = static_cast<int>(std::lround(std::log2(codings.cell.scale)));
  require(cellExponent >= -15 && cellExponent <= -9,
          "the cell state's scale is not a power of two from 2^-15 to 2^-9");
  const auto clipCode = [](float limit, const Coding& coding) {
    return std::trunc(std::min(limit / coding.scale, static_cast<float>(coding.highest)));
  };
  const Multiplier toHidden = Multiplier::of(static_cast<float>(0x1p-30 / codings.hidden.scale));
  Lstm real = lstm;
  for (Lstm::Gate& gate : real.gates) {
    if (gate.input) gate.input = toFloat(gate.input);
    if (gate.recurrent) gate.recurrent = toFloat(gate.recurrent);
  }
  if (real.projection) real.projection = toFloat(real.projection);

  Tensor cell = initialCell(lstm);
  return overTime(lstm, [&](const Tensor& x, const Tensor& state) {
    const auto sumAt = [&](int index) {
      const Lstm::Gate& gate = real.gates[index];
      const LstmCodings::Gate& scales = codings.gates[index];
      const float unit = gate.norm ? codings.gateScales[index] : 0x1p-12F;
      Tensor sum = saturatedSum(product(x, codings.x, gate.input, gate.norm ? Tensor() : gate.bias,
                                        scales.input.scale * codings.x.scale / unit, kInt16),
                                product(state, codings.state, gate.recurrent, {},
                                        scales.recurrent.scale * codings.state.scale / unit, kInt32));
      if (gate.peephole) {
        const Multiplier toGate = Multiplier::of(std::ldexp(scales.peephole.scale, cellExponent) / unit);
        sum = saturatedSum(sum, zip(cell, gate.peephole, [&](std::int64_t a, std::int64_t b) {
                             return toGate(static_cast<std::int32_t>(a * b));
                           }));
      }
      return gate.norm ? normalized(sum, gate, scales.norm.scale) : sum;
    };
    const Tensor forget = mapped(sumAt(Lstm::kForget), sigmoidOf);
    const Tensor admit = lstm.gates[Lstm::kInput].input
                             ? mapped(sumAt(Lstm::kInput), sigmoidOf)
                             : mapped(forget, [](std::int32_t code) { return INT16_MAX - code; });
    const Tensor update =
        shiftedProduct(admit, mapped(sumAt(Lstm::kCell), tanhWith<kGateIntegerBits>), 30 + cellExponent);
    cell = clipped(saturatedSum(shiftedProduct(forget, cell, 15), update),
                   clipCode(lstm.cellClip, codings.cell));
    const Tensor hidden =
        zip(mapped(sumAt(Lstm::kOutput), sigmoidOf), mapped(cell, kTanhByIntegerBits.at(15 + cellExponent)),
            [&](std::int64_t a, std::int64_t b) {
              return codings.hidden.encode(toHidden(static_cast<std::int32_t>(a * b)));
            });
    if (!lstm.projection) return cast(hidden, DType::Int8);
    const float factor = codings.projection.scale * codings.hidden.scale / codings.state.scale;
    return clipped(
        product(hidden, codings.hidden, real.projection, lstm.projectionBias, factor, codings.state),
        clipCode(lstm.projectionClip, codings.state));
  });
}

}  // namespace fixed
}  // namespace ql
