#include "core/kernels/arithmetic/elementwise.h"

#include <algorithm>

#include "core/base/crew.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

TEST(Elementwise, SumsAndClampsAgreeWithPlainLoopsWhenSplitAmongThreads) {
  const Crew crew(2);
  std::mt19937 random(1);
  for (const Shape& shape : {Shape{0}, Shape{3, 5}, Shape{7, 10'001}}) {
    const Tensor first = randomFloats(random, shape);
    const Tensor second = randomFloats(random, shape);
    const auto sum = [&](const Ints& at) { return elementAt(first, at) + elementAt(second, at); };
    EXPECT_TRUE(isClose(binary(BinaryOp::Add, first, second), tabulate(shape, sum)));
    const auto clamped = [&](const Ints& at) { return std::clamp(elementAt(first, at), -0.25, 0.5); };
    EXPECT_TRUE(
        isClose(clamp(first, Tensor::scalar(-0.25F), Tensor::scalar(0.5F)), tabulate(shape, clamped), 0));
  }
}

}  // namespace
}  // namespace ql::test
