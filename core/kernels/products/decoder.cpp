#include "core/kernels/products/decoder.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/base/simd.h"
#include "core/kernels/arithmetic/exponential.h"
#include "core/kernels/products/onednn.h"

namespace ql {
namespace {

std::int64_t headSizeOf(const Tensor& x, std::int64_t heads) {
  if (x.rank() != 3 || heads <= 0 || x.dim(2) == 0 || x.dim(2) % heads != 0)
    fail("a tensor of shape {} cannot be split into {} heads", formatShape(x.shape()), heads);
  return x.dim(2) / heads;
}

QL_VECTORIZED void turnHalves(float* head, const float* cosines, const float* sines, std::int64_t pairs) {
#pragma omp simd
  for (std::int64_t i = 0; i < pairs; ++i) {
    const float first = head[i];
    const float second = head[i + pairs];
    head[i] = first * cosines[i] - second * sines[i];
    head[i + pairs] = first * sines[i] + second * cosines[i];
  }
}

QL_VECTORIZED void normalizeRun(const float* in, const float* scale, std::int64_t count, double epsilon,
                                float* out) {
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (std::int64_t i = 0; i < count; ++i) squares += static_cast<double>(in[i]) * in[i];
  const auto inverse = static_cast<float>(1 / std::sqrt(squares / static_cast<double>(count) + epsilon));
  for (std::int64_t i = 0; i < count; ++i) out[i] = in[i] * inverse * scale[i];
}

QL_VECTORIZED void multiplyInto(float* out, const float* factors, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] *= factors[i];
}

}  // namespace

Tensor rotateByPosition(const Tensor& x, std::int64_t heads, const std::vector<double>& angles,
                        double magnitude) {
  const std::int64_t size = headSizeOf(x, heads);
  const std::int64_t pairs = std::ssize(angles);
  if (2 * pairs > size) fail("angles of shape {} do not fit heads of shape {}", pairs, size);
  Tensor result = x.clone();
  float* values = result.mutableValues<float>().data();
  std::vector<float> cosines(pairs);
  std::vector<float> sines(pairs);
  for (std::int64_t position = 0; position < x.dim(1); ++position) {
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      const auto angle = static_cast<float>(angles[pair]) * static_cast<float>(position);
      cosines[pair] = std::cos(angle) * static_cast<float>(magnitude);
      sines[pair] = std::sin(angle) * static_cast<float>(magnitude);
    }
    for (std::int64_t entry = 0; entry < x.dim(0); ++entry) {
      float* row = values + (entry * x.dim(1) + position) * x.dim(2);
      for (std::int64_t head = 0; head < heads; ++head)
        turnHalves(row + head * size, cosines.data(), sines.data(), pairs);
    }
  }
  return result;
}

Tensor attendCausally(const Tensor& queries, const Tensor& keys, const Tensor& values,
                      const CausalAttention& options) {
  constexpr std::int64_t kQueriesAtOnce = 96;
  const std::int64_t size = headSizeOf(queries, options.heads);
  const std::int64_t valueSize = headSizeOf(values, options.keyHeads);
  const std::int64_t length = queries.dim(1);
  if (headSizeOf(keys, options.keyHeads) != size || options.heads % options.keyHeads != 0 ||
      keys.shape() != Shape{queries.dim(0), length, keys.dim(2)} ||
      values.shape() != Shape{queries.dim(0), length, values.dim(2)})
    fail("the heads of shapes {} and {} do not agree", formatShape(queries.shape()),
         formatShape(keys.shape()));
  const std::int64_t reach = options.window > 0 ? std::min(options.window, length) : length;
  Tensor result(DType::Float32, {queries.dim(0), length, options.heads * valueSize});
  Tensor buffer(DType::Float32, {std::min(kQueriesAtOnce, length), length});
  float* scores = buffer.mutableValues<float>().data();
  for (std::int64_t index = 0; index < queries.dim(0) * options.heads; ++index) {
    const std::int64_t top = index / options.heads * length;
    const std::int64_t head = index % options.heads;
    const std::int64_t keyHead = head / (options.heads / options.keyHeads);
    const auto at = [top](const Tensor& x, std::int64_t position, std::int64_t column) -> MatrixView {
      return {x.values<float>().data() + (top + position) * x.dim(2) + column, x.dim(2)};
    };
    for (std::int64_t first = 0; first < length; first += kQueriesAtOnce) {
      throwIfCancelled();
      const std::int64_t count = std::min(kQueriesAtOnce, length - first);
      const std::int64_t firstKey = std::max<std::int64_t>(first - reach + 1, 0);
      const std::int64_t width = first + count - firstKey;
      multiplyViews({count, size, width, false, true}, at(queries, first, head * size),
                    at(keys, firstKey, keyHead * size), scores, width, static_cast<float>(options.scale));
      for (std::int64_t query = 0; query < count; ++query) {
        float* row = scores + query * width;
        const std::int64_t end = first + query + 1 - firstKey;
        const std::int64_t start = std::max<std::int64_t>(end - reach, 0);
        softmaxOfRow(row + start, row + start, end - start);
        std::fill(row, row + start, 0.0F);
        std::fill(row + end, row + width, 0.0F);
      }
      multiplyViews({count, width, valueSize, false, false}, {scores, width},
                    at(values, firstKey, keyHead * valueSize),
                    result.mutableValues<float>().data() + (top + first) * result.dim(2) + head * valueSize,
                    result.dim(2));
    }
  }
  return result;
}

Tensor normalizeRuns(const Tensor& x, const Tensor& scale, double epsilon) {
  require(scale.size() > 0 && x.dim(-1) % scale.size() == 0, "a list of {} values does not fit {} channels",
          scale.size(), x.dim(-1));
  Tensor result(DType::Float32, x.shape());
  const float* in = x.values<float>().data();
  float* out = result.mutableValues<float>().data();
  for (std::int64_t start = 0; start < x.size(); start += scale.size())
    normalizeRun(in + start, scale.values<float>().data(), scale.size(), epsilon, out + start);
  return result;
}

Tensor applyGate(const Tensor& gate, const Tensor& x, bool gelu) {
  constexpr std::int64_t kValuesInCache = 2048;
  if (gate.shape() != x.shape())
    fail("shape {} cannot become {}", formatShape(gate.shape()), formatShape(x.shape()));
  Tensor result(DType::Float32, x.shape());
  for (std::int64_t start = 0; start < x.size(); start += kValuesInCache) {
    const std::int64_t count = std::min(kValuesInCache, x.size() - start);
    const float* in = gate.values<float>().data() + start;
    float* out = result.mutableValues<float>().data() + start;
    mapExponential(gelu ? UnaryOp::GeluTanh : UnaryOp::Sigmoid, in, out, count);
    if (!gelu) multiplyInto(out, in, count);
    multiplyInto(out, x.values<float>().data() + start, count);
  }
  return result;
}

}  // namespace ql
