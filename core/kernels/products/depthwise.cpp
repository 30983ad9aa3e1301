#include "core/kernels/products/depthwise.h"

#include <array>

#include "core/base/crew.h"
#include "core/kernels/products/cells.h"

namespace ql {
namespace {

constexpr std::int64_t kVectorsAtOnce = 4;
constexpr std::int64_t kCellsAtOnce = kVectorsAtOnce * sizeof(cells::Floats8) / sizeof(float);

/// The cells between the end of one row's outputs and the start of the next are summed too, so that whole
/// vectors serve rows of any length.
std::int64_t sumsFor(const SortedPlane& plane) {
  const Shape& output = plane.window().output;
  return (output[0] - 1) * plane.rowCells() + output[1];
}

/// Both `sorted` and `sums` have kCellsAtOnce cells to spare.
[[QL_AVX2]] void sumPlane(const SortedPlane& plane, const float* sorted, const float* weights, float bias,
                          float* sums, float* target) {
  using cells::Floats8;
  using cells::loose;
  const std::span operands = plane.operands();
  for (std::int64_t first = 0, count = sumsFor(plane); first < count; first += kCellsAtOnce) {
    std::array<Floats8, kVectorsAtOnce> totals{};
    for (std::size_t tap = 0; tap < operands.size(); ++tap) {
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectorsAtOnce; ++vector)
        totals[vector] += loose<Floats8>(sorted + first + operands[tap])[vector].values * weights[tap];
    }
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectorsAtOnce; ++vector)
      loose<Floats8>(sums + first)[vector].values = totals[vector] + bias;
  }
  const std::int64_t height = plane.window().output[0];
  const std::int64_t width = plane.window().output[1];
  const std::int64_t rowCells = plane.rowCells();
  for (std::int64_t row = 0; row < height; ++row)
    cells::copy(sums + row * rowCells, width, target + row * width);
}

}  // namespace

bool DepthwiseConvolution::suits(const Shape& weights, const PlacedWindow& window) {
  return weights[1] == 1 && SortedPlane::suits(window);
}

DepthwiseConvolution::DepthwiseConvolution(Tensor weights, PlacedWindow window)
    : weights_(std::move(weights)), plane_(std::move(window)) {}

void DepthwiseConvolution::run(const Tensor& x, const float* biases, float* target) const {
  const std::int64_t outputs = weights_.dim(0);
  const std::int64_t multiplier = outputs / x.dim(1);
  const std::int64_t taps = std::ssize(plane_.operands());
  const std::int64_t given = elementCount(plane_.window().input);
  const std::int64_t pixels = elementCount(plane_.window().output);
  const float* const source = x.values<float>().data();
  const float* const weights = weights_.values<float>().data();
  forEachStretch(
      x.dim(0) * x.dim(1), multiplier * pixels * taps / 4, [&](std::int64_t first, std::int64_t end) {
        Tensor room = Tensor::zeros(DType::Float32, {plane_.cells() + sumsFor(plane_) + 2 * kCellsAtOnce});
        float* const sorted = room.mutableValues<float>().data();
        float* const sums = sorted + plane_.cells() + kCellsAtOnce;
        for (std::int64_t channel = first; channel < end; ++channel) {
          plane_.sort(source + channel * given, sorted);
          for (std::int64_t index = channel * multiplier; index < (channel + 1) * multiplier; ++index) {
            const std::int64_t output = index % outputs;
            sumPlane(plane_, sorted, weights + output * taps, biases[output], sums, target + index * pixels);
          }
        }
      });
}

}  // namespace ql
