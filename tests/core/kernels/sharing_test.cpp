// Kernels that share their work among threads, at sizes where they do.

#include <algorithm>

#include "core/base/crew.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/arithmetic/unary.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/tensor/packed_rows.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

/// Gives the result, once it was the same bit for bit on one thread and on three.
Tensor onAnyThreads(const std::function<Tensor()>& compute) {
  Tensor alone = compute();
  const Crew crew(3);
  EXPECT_TRUE(identical(compute(), alone));
  return alone;
}

TEST(SharedKernels, SumsAndClampsAgreeWithPlainLoops) {
  std::mt19937 random(1);
  for (const Shape& shape : {Shape{0}, Shape{3, 5}, Shape{7, 10'001}}) {
    const Tensor first = randomFloats(random, shape);
    const Tensor second = randomFloats(random, shape);
    const auto sum = [&](const Ints& at) { return elementAt(first, at) + elementAt(second, at); };
    EXPECT_TRUE(
        isClose(onAnyThreads([&] { return binary(BinaryOp::Add, first, second); }), tabulate(shape, sum)));
    const auto clamped = [&](const Ints& at) { return std::clamp(elementAt(first, at), -0.25, 0.5); };
    EXPECT_TRUE(
        isClose(onAnyThreads([&] { return clamp(first, Tensor::scalar(-0.25F), Tensor::scalar(0.5F)); }),
                tabulate(shape, clamped), 0));
  }
}

TEST(SharedKernels, BroadcastingAndTransposingAgreeWithIndexing) {
  forEachSeed(12, [](std::mt19937& random) {
    const Shape shape = randomList(random, 3, 35, 50);
    Shape narrow = shape;
    for (std::int64_t& length : narrow) length = coin(random) ? length : 1;
    const Tensor x = randomFloats(random, shape);
    const Tensor other = randomFloats(random, narrow);
    const auto product = [&](const Ints& at) { return elementAt(other, at) * elementAt(x, at); };
    EXPECT_TRUE(
        isClose(onAnyThreads([&] { return binary(BinaryOp::Mul, other, x); }), tabulate(shape, product)));
    const auto turned = [&](const Ints& at) { return elementAt(x, {at[1], at[2], at[0]}); };
    EXPECT_TRUE(isClose(onAnyThreads([&] { return transpose(x, {2, 0, 1}); }),
                        tabulate({shape[2], shape[0], shape[1]}, turned), 0));
  });
}

TEST(SharedKernels, MatricesOfAnyElementAreTransposed) {
  std::mt19937 random(2);
  for (const DType type : {DType::Int8, DType::Int16, DType::Int32, DType::Int64}) {
    for (const Shape& shape : {Shape{4, 8}, Shape{200, 260}, Shape{131, 323}}) {
      const Tensor x = randomIntegers(random, type, shape, -100, 100);
      const auto turned = [&](const Ints& at) { return elementAt(x, {at[1], at[0]}); };
      EXPECT_TRUE(isClose(onAnyThreads([&] { return transpose(x, {1, 0}); }),
                          tabulate({shape[1], shape[0]}, turned), 0));
    }
  }
}

TEST(SharedKernels, ProductsAgreeWithThoseOfDoubles) {
  forEachSeed(8, [](std::mt19937& random) {
    const bool turnsLeft = coin(random);
    const bool turnsRight = coin(random);
    const auto matrices = [&](std::int64_t rows, std::int64_t columns, bool turned) {
      return randomFloats(random,
                          {randomBetween(random, 1, 2), turned ? columns : rows, turned ? rows : columns});
    };
    const Tensor left = matrices(randomBetween(random, 30, 70), 160, turnsLeft);
    const Tensor right = matrices(160, randomBetween(random, 450, 800), turnsRight);
    EXPECT_TRUE(isClose(
        onAnyThreads([&] { return matmul(left, right, turnsLeft, turnsRight); }),
        matmul(cast(left, DType::Float64), cast(right, DType::Float64), turnsLeft, turnsRight), 1e-4));
  });
}

TEST(SharedKernels, TheRestAgreeWithThemselvesOnOneThread) {
  std::mt19937 random(3);
  const Tensor x = randomFloats(random, {301, 333}, -9, 9);
  for (const UnaryOp op : {UnaryOp::Sigmoid, UnaryOp::Gelu, UnaryOp::Sin})
    onAnyThreads([&] { return unary(op, x); });
  for (const std::int64_t axis : {0, 1}) onAnyThreads([&] { return softmax(x, axis, false); });
  onAnyThreads([&] { return standardize(x, 1, 1e-5, true).values; });
  const Tensor wide = randomFloats(random, {700, 333});
  EXPECT_TRUE(identical(onAnyThreads([&] { return toFloat(viewOfColumns(wide)); }), transpose(wide, {1, 0})));
}

}  // namespace
}  // namespace ql::test
