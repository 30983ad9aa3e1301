#include <cfloat>
#include <cmath>

#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/arithmetic/unary.h"
#include "core/tensor/convert.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

/// The float64 kernels call the C library, and are the reference here.
TEST(Exponentials, StayWithinFourUnitsInTheLastPlace) {
  std::mt19937 random(4);
  using enum UnaryOp;
  for (const UnaryOp op : {Exp, Erf, Tanh, Sigmoid, Gelu, GeluTanh}) {
    for (const float reach : {1e-20F, 0.01F, 1.5F, 6.0F, 87.0F}) {
      const Tensor x = randomFloats(random, {3001}, -reach, reach);
      const Tensor actual = unary(op, x);
      const Tensor expected = unary(op, cast(x, DType::Float64));
      for (std::int64_t i = 0; i < x.size(); ++i) {
        // Gelu is x times a share of one, so its last place is x's.
        const double size = std::abs(op == Gelu || op == GeluTanh ? x.at(i) : expected.at(i));
        ASSERT_NEAR(actual.at(i), expected.at(i), 4 * FLT_EPSILON * size)
            << static_cast<int>(op) << " of " << x.at(i);
      }
    }
  }
}

TEST(Exponentials, KeepTheSpecialValues) {
  const Tensor x =
      Tensor::list(std::vector<float>{NAN, INFINITY, -INFINITY, 0, FLT_MAX, -FLT_MAX, 88.8F, -100, -200});
  using enum UnaryOp;
  for (const UnaryOp op : {Exp, Erf, Tanh, Sigmoid})
    EXPECT_TRUE(isClose(unary(op, x), cast(unary(op, cast(x, DType::Float64)), DType::Float32), 1e-7));
  EXPECT_EQ(unary(Exp, x).at(7), std::exp(-100.0F)) << "a subnormal number";
}

TEST(Softmax, AgreesWithFloat64OnMaskedAndBrokenRows) {
  std::mt19937 random(5);
  Tensor x = randomFloats(random, {4, 37}, -20, 20);
  x.mutableValues<float>()[3] = -INFINITY;
  x.mutableValues<float>()[40] = NAN;
  x.mutableValues<float>()[80] = INFINITY;
  for (const int axis : {0, 1})
    EXPECT_TRUE(
        isClose(softmax(x, axis, false), toFloat(softmax(cast(x, DType::Float64), axis, false)), 1e-6));
}

}  // namespace
}  // namespace ql::test
