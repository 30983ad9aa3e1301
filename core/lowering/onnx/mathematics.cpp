#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/progress.h"
#include "core/kernels/arithmetic/fourier.h"
#include "core/kernels/products/einsum.h"
#include "core/lowering/onnx/common.h"

/// Linear algebra and signal processing.
namespace ql::onnx_ops {
namespace {

void lowerEinsum(NodeLowering& n) {
  compute(n, variadicInputs(n), [equation = n.attribute<std::string>("equation")](const Tensors& in) {
    return einsum(equation, in);
  });
}

/// By elimination with row pivots, which uses up the matrix.
double determinant(double* matrix, std::int64_t size) {
  double result = 1;
  for (std::int64_t k = 0; k < size && result != 0; ++k) {
    throwIfCancelled();
    double* top = matrix + k * size;
    double* pivot = top;
    for (std::int64_t row = k + 1; row < size; ++row) {
      if (std::abs(matrix[row * size + k]) > std::abs(pivot[k])) pivot = matrix + row * size;
    }
    result *= pivot == top ? pivot[k] : -pivot[k];
    if (pivot != top) std::swap_ranges(top, top + size, pivot);
    for (std::int64_t row = k + 1; row < size; ++row) {
      const double factor = matrix[row * size + k] / top[k];
      for (std::int64_t column = k; column < size; ++column)
        matrix[row * size + column] -= factor * top[column];
    }
  }
  return result;
}

void lowerDet(NodeLowering& n) {
  compute(n, {n.input()}, [](const Tensors& in) {
    const std::int64_t size = in[0].dim(-1);
    require(in[0].dim(-2) == size, "the matrices are not square");
    Tensor matrices = cast(in[0], DType::Float64).clone();
    Tensor result(DType::Float64, {in[0].shape().begin(), in[0].shape().end() - 2});
    for (std::int64_t i = 0; i < result.size(); ++i)
      result.mutableValues<double>()[i] =
          determinant(matrices.mutableValues<double>().data() + i * size * size, size);
    return cast(result, in[0].type());
  });
}

/// [..., n, 1 or 2] as complex float64, cut or filled with zeros to `length`.
Tensor complexSignal(const Tensor& x, std::int64_t length) {
  require(length > 0, "a length of {} is out of range", length);
  require(x.dim(-1) == 1 || x.dim(-1) == 2, "the last axis must hold a real and an imaginary part");
  Ints after(x.rank());
  after[resolveAxis(-2, x.rank())] = length - x.dim(-2);
  after.back() = 2 - x.dim(-1);
  return pad(cast(x, DType::Float64), Ints(x.rank()), after);
}

Tensor spectrumOf(const Tensor& x, std::int64_t length, bool onesided) {
  return sliceAxis(fourierTransform(complexSignal(x, length), false), -2, 0,
                   onesided ? length / 2 + 1 : length);
}

/// The real signal behind half a spectrum, whose other half is its mirrored conjugate.
Tensor realSignalOf(const Tensor& x, std::int64_t length) {
  const Tensor half = complexSignal(x, length / 2 + 1);
  std::vector<SliceRange> mirror(x.rank() - 1);
  mirror.back() = {(length - 1) / 2, 0, -1};
  const Tensor conjugates = binary(BinaryOp::Mul, slice(half, mirror), Tensor::list<double>({1, -1}));
  return sliceAxis(fourierTransform(concat({half, conjugates}, -2), true), -1, 0, 1);
}

void emitDft(NodeLowering& n, SlotId axis) {
  compute(n, {n.input(), n.optionalInput(1), axis},
          [inverse = n.flag("inverse"), onesided = n.flag("onesided")](const Tensors& in) {
            Ints order = axesFrom(0, in[0].rank());
            std::swap(order[resolveAxis(in[2] ? wholeNumber(in[2]) : -2, order.size())],
                      order[resolveAxis(-2, order.size())]);
            const Tensor x = transpose(in[0], order);
            const std::int64_t implied = inverse && onesided ? 2 * (x.dim(-2) - 1) : x.dim(-2);
            const std::int64_t length = in[1] ? wholeNumber(in[1]) : implied;
            Tensor result;
            if (!inverse) {
              result = spectrumOf(x, length, onesided);
            } else {
              result = onesided ? realSignalOf(x, length) : fourierTransform(complexSignal(x, length), true);
            }
            return cast(transpose(result, order), x.type());
          });
}

void lowerStft(NodeLowering& n) {
  compute(n, n.inputs(2, 4), [onesided = n.flag("onesided", true)](const Tensors& in) {
    const Tensor x = in[0].rank() == 2 ? unsqueeze(in[0], {2}) : in[0];
    requireRank(x, 3);
    const std::int64_t step = std::min(wholeNumber(in[1]), x.dim(1));
    const std::int64_t length = in[3] ? wholeNumber(in[3]) : in[2].size();
    require(step > 0 && length > 0 && length <= x.dim(1), "a window of {} does not fit an axis of length {}",
            length, x.dim(1));
    const std::int64_t parts = x.dim(2);
    const Tensor frames = copyStrided(x, {x.dim(0), (x.dim(1) - length) / step + 1, length, parts},
                                      {x.dim(1) * parts, step * parts, parts, 1});
    const Tensor windowed = scaleAndShift(frames, in[2] ? in[2].reshaped({length, 1}) : Tensor{}, {});
    return cast(spectrumOf(windowed, length, onesided), x.type());
  });
}

DType outputTypeOf(NodeLowering& n) { return typeAttribute(n, "output_datatype").value_or(DType::Float32); }

/// a0 - a1 cos(t) + a2 cos(2t)
void emitCosineWindow(NodeLowering& n, double a0, double a1, double a2) {
  describe(n, {n.input()},
           [=, type = outputTypeOf(n), periodic = n.flag("periodic", true)](const Tensors& in) {
             const double step = 2 * std::numbers::pi / (in[0].item() - (periodic ? 0 : 1));
             const auto window = [&](double i) {
               return a0 - a1 * std::cos(i * step) + a2 * std::cos(2 * i * step);
             };
             return cast(mapElements(cast(countingUp(wholeNumber(in[0])), DType::Float64), window), type);
           });
}

void lowerMelWeightMatrix(NodeLowering& n) {
  describe(n, n.inputs(5, 5), [type = outputTypeOf(n)](const Tensors& in) {
    const std::int64_t bands = wholeNumber(in[0]);
    Tensor weights(DType::Float64, {wholeNumber(in[1]) / 2 + 1, bands});
    const auto mel = [](const Tensor& hertz) { return 2595 * std::log10(1 + hertz.item() / 700); };
    const double lowest = mel(in[3]);
    const double step = (mel(in[4]) - lowest) / (in[0].item() + 2);
    const auto binOfEdge = [&](std::int64_t edge) {
      const double hertz = 700 * (std::pow(10, (lowest + step * static_cast<double>(edge)) / 2595) - 1);
      return std::floor((in[1].item() + 1) * hertz / in[2].item());
    };
    for (std::int64_t i = 0; i < weights.size(); ++i) {
      const std::int64_t row = i / bands;
      const auto bin = static_cast<double>(row);
      const double centre = binOfEdge(i % bands + 1);
      const double foot = binOfEdge(i % bands + (bin < centre ? 0 : 2));
      weights.mutableValues<double>()[i] =
          bin == centre ? 1 : std::max(1 - std::abs(bin - centre) / std::abs(foot - centre), 0.0);
    }
    return cast(weights, type);
  });
}

}  // namespace

Operators mathematicsOperators() {
  using N = NodeLowering;
  return {
      {"Einsum", 12, lowerEinsum},
      {"Det", 11, lowerDet},
      {"DFT", 17, [](N& n) { emitDft(n, n.constant(Tensor::scalar(n.integer("axis", 1)))); }},
      {"DFT", 20, [](N& n) { emitDft(n, n.optionalInput(2)); }},
      {"STFT", 17, lowerStft},
      {"HannWindow", 17, [](N& n) { emitCosineWindow(n, 0.5, 0.5, 0); }},
      {"HammingWindow", 17, [](N& n) { emitCosineWindow(n, 25.0 / 46, 21.0 / 46, 0); }},
      {"BlackmanWindow", 17, [](N& n) { emitCosineWindow(n, 0.42, 0.5, 0.08); }},
      {"MelWeightMatrix", 17, lowerMelWeightMatrix},
  };
}

}  // namespace ql::onnx_ops
