#include "core/kernels/products/attention.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"

namespace ql {
namespace {

/// Heads that share their partner in `right` are stacked, so that nothing has to be repeated.
Tensor multiplyHeads(const Tensor& left, const Tensor& right, bool transposeRight) {
  if (left.rank() != 4 || right.rank() != 4 || left.dim(0) != right.dim(0) || right.dim(1) == 0 ||
      left.dim(1) % right.dim(1) != 0)
    fail("the heads of shapes {} and {} do not agree", formatShape(left.shape()), formatShape(right.shape()));
  const Shape& shape = left.shape();
  const Tensor stacked =
      left.reshaped({shape[0], right.dim(1), shape[1] / right.dim(1) * shape[2], shape[3]});
  const Tensor product = matmul(stacked, right, false, transposeRight);
  return product.reshaped({shape[0], shape[1], shape[2], product.dim(3)});
}

}  // namespace

Tensor splitHeads(const Tensor& x, std::int64_t heads) {
  if (x.rank() != 3 || heads <= 0 || x.dim(2) % heads != 0)
    fail("a tensor of shape {} cannot be split into {} heads", formatShape(x.shape()), heads);
  return transpose(x.reshaped({x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Tensor mergeHeads(const Tensor& x) {
  return transpose(x, {0, 2, 1, 3}).reshaped({x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Tensor attentionScores(const Tensor& queries, const Tensor& keys, double scale) {
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(queries.dim(-1)));
  const Tensor scaled =
      mapElements(queries, [scale]<class T>(T value) { return value * static_cast<T>(scale); });
  return multiplyHeads(scaled, keys, true);
}

Tensor softCap(const Tensor& x, double cap) {
  return cap > 0 ? mapElements(x, [cap](auto value) { return cap * std::tanh(value / cap); }) : x;
}

Tensor attentionWeights(const Tensor& scores) {
  const Tensor blind = relate(Relation::Equal, reduce(ReduceOp::Max, scores, {-1}, true),
                              Tensor::filled(scores.type(), {}, -HUGE_VAL));
  Tensor weights = softmax(scores, -1);
  if (std::ranges::count(blind.values<std::uint8_t>(), 1) == 0) return weights;
  return select(blind, Tensor::zeros(scores.type(), {}), weights);
}

Tensor attend(const Tensor& weights, const Tensor& values) { return multiplyHeads(weights, values, false); }

Tensor rotatePairs(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
  using enum BinaryOp;
  const std::int64_t pairs = cosines.dim(-1);
  if (x.rank() != 4 || cosines.rank() != 3 || sines.shape() != cosines.shape() || 2 * pairs > x.dim(3))
    fail("angles of shape {} do not fit heads of shape {}", formatShape(cosines.shape()),
         formatShape(x.shape()));
  const Tensor cosine = unsqueeze(cast(cosines, x.type()), {1});
  const Tensor sine = unsqueeze(cast(sines, x.type()), {1});
  const Tensor first =
      slice(x, {{}, {}, {}, interleaved ? SliceRange{0, 2 * pairs, 2} : SliceRange{0, pairs}});
  const Tensor second = slice(x, {{}, {}, {}, {interleaved ? 1 : pairs, 2 * pairs, interleaved ? 2 : 1}});
  const Tensor real = binary(Sub, binary(Mul, first, cosine), binary(Mul, second, sine));
  const Tensor imaginary = binary(Add, binary(Mul, first, sine), binary(Mul, second, cosine));
  const std::int64_t axis = interleaved ? 4 : 3;
  const Tensor rotated = concat({unsqueeze(real, {axis}), unsqueeze(imaginary, {axis})}, axis)
                             .reshaped({x.dim(0), x.dim(1), x.dim(2), 2 * pairs});
  return concat({rotated, sliceAxis(x, 3, 2 * pairs, x.dim(3))}, 3);
}

}  // namespace ql
