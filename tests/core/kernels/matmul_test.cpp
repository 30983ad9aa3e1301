#include "core/kernels/products/matmul.h"

#include "core/kernels/products/einsum.h"
#include "core/tensor/convert.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

Ints pairOf(std::int64_t first, std::int64_t second, bool swapped) {
  return swapped ? Ints{second, first} : Ints{first, second};
}

Tensor plainProduct(const Tensor& left, const Tensor& right, const Shape& shape, bool transposeLeft,
                    bool transposeRight) {
  return tabulate(shape, [&](const Ints& at) {
    const Ints batch(at.begin(), at.end() - 2);
    double sum = 0;
    for (std::int64_t k = 0; k < left.dim(transposeLeft ? -2 : -1); ++k) {
      sum += elementAt(left, batch + pairOf(at[at.size() - 2], k, transposeLeft)) *
             elementAt(right, batch + pairOf(k, at.back(), transposeRight));
    }
    return sum;
  });
}

/// Some of the trailing axes of `batch`, some of them 1.
Shape broadcastable(std::mt19937& random, const Shape& batch) {
  Shape shape(batch.begin() + randomBetween(random, 0, std::ssize(batch)), batch.end());
  for (std::int64_t& length : shape) length = coin(random) ? length : 1;
  return shape;
}

TEST(MatMul, AgreesWithThePlainSumUnderBroadcastingAndTransposes) {
  forEachSeed(150, [](std::mt19937& random) {
    const Shape batch = randomList(random, randomBetween(random, 0, 2), 1, 3);
    const Ints sizes = randomList(random, 3, 0, 5);
    const bool transposeLeft = coin(random);
    const bool transposeRight = coin(random);
    const Shape leftBatch = broadcastable(random, batch);
    const Shape rightBatch = broadcastable(random, batch);
    const DType type =
        std::array{DType::Float32, DType::Float64, DType::Int32}.at(randomBetween(random, 0, 2));
    const auto values = [&](const Shape& shape) { return cast(randomFloats(random, shape, -4, 4), type); };
    const Tensor left = values(leftBatch + pairOf(sizes[0], sizes[1], transposeLeft));
    const Tensor right = values(rightBatch + pairOf(sizes[1], sizes[2], transposeRight));
    const Shape shape = broadcastShapes(leftBatch, rightBatch) + Ints{sizes[0], sizes[2]};
    EXPECT_TRUE(isClose(matmul(left, right, transposeLeft, transposeRight),
                        plainProduct(left, right, shape, transposeLeft, transposeRight)));
  });
}

TEST(MatMul, DropsTheAxisOfAVector) {
  const Tensor vector = Tensor::list<float>({1, 2});
  const Tensor matrix = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(isClose(matmul(vector, matrix), Tensor::list<float>({7, 10})));
  EXPECT_TRUE(isClose(matmul(matrix, vector), Tensor::list<float>({5, 11})));
  EXPECT_TRUE(isClose(matmul(vector, vector), Tensor::scalar(5.0F)));
}

TEST(MatMul, IsExactOnFullRangeCodes) {
  forEachSeed(20, [](std::mt19937& random) {
    const std::int64_t depth = randomBetween(random, 300, 3000);
    const bool transposeRight = coin(random);
    const Shape batch = coin(random) ? Shape{2} : Shape{};
    // Codes of one sign make the sums as large as they can be.
    const std::int64_t largest = coin(random) ? 255 : 65535;
    const Tensor left =
        toFloat(randomIntegers(random, DType::Int32, {2, 1, depth}, coin(random) ? -largest : 0, largest));
    const Tensor right =
        toFloat(randomIntegers(random, DType::Int32, batch + pairOf(depth, 2, transposeRight), 0, 255));
    EXPECT_EQ(matmulExact(left, right, transposeRight).toInts(),
              plainProduct(left, right, {2, 1, 2}, false, transposeRight).toInts());
  });
}

TEST(Einsum, AgreesWithSummingOverEveryLabel) {
  forEachSeed(100, [](std::mt19937& random) {
    const Shape lengths = randomList(random, 4, 1, 3);
    const auto pickFrom = [](const Ints& all, const Ints& labels) {
      Ints picked;
      for (const std::int64_t label : labels) picked.push_back(all[label]);
      return picked;
    };
    std::vector<Ints> terms{{3, 1, 0, 2}};
    for (std::int64_t more = randomBetween(random, 0, 2); more > 0; --more)
      terms.insert(coin(random) ? terms.begin() : terms.end(),
                   randomList(random, randomBetween(random, 0, 3), 0, 3));
    Tensors operands;
    std::string equation;
    for (const Ints& term : terms) {
      if (!operands.empty()) equation += ",";
      for (const std::int64_t label : term) equation += static_cast<char>('a' + label);
      operands.push_back(randomFloats(random, pickFrom(lengths, term)));
    }
    const Tensor expected = tabulate({lengths[2], lengths[0]}, [&](const Ints& at) {
      double sum = 0;
      forEachIndex({lengths[1], lengths[3]}, [&](const Ints& summed) {
        double product = 1;
        for (std::size_t i = 0; i < terms.size(); ++i)
          product *= elementAt(operands[i], pickFrom({at[1], summed[0], at[0], summed[1]}, terms[i]));
        sum += product;
      });
      return sum;
    });
    EXPECT_TRUE(isClose(einsum(equation + "->ca", operands), expected)) << equation;
  });
}

}  // namespace
}  // namespace ql::test
