#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "tests/support/support.h"
#include "tests/support/tflite_network.h"

namespace ql::test {
namespace {

constexpr int kDepth = 32;
constexpr int kRows = 12;

float hadamardAt(unsigned row, unsigned column) {
  return (std::popcount(row & column) % 2 == 0 ? 1.0F : -1.0F) / std::sqrt(float{kDepth});
}

TfLiteTensor rotatedInt8(const Tensor& weights) {
  TfLiteTensor stored{.shape = weights.shape(), .type = DType::Int8};
  std::vector<std::int8_t> codes;
  for (int row = 0; row < kRows; ++row) {
    std::vector<double> rotated(kDepth);
    for (int index = 0; index < kDepth * kDepth; ++index)
      rotated[index % kDepth] +=
          weights.at(row * kDepth + index / kDepth) * hadamardAt(index / kDepth, index % kDepth);
    const double step = std::max(std::ranges::max(rotated), -std::ranges::min(rotated)) / 127;
    stored.scales.push_back(static_cast<float>(step));
    for (const double value : rotated) codes.push_back(static_cast<std::int8_t>(std::lround(value / step)));
  }
  stored.constant = Tensor::of(weights.shape(), codes);
  return stored;
}

TEST(RotatedWeights, AreHeldAgainstTheReferencesUnderTheSameRotation) {
  std::mt19937 random(3);
  const auto weights = [&] { return randomFloats(random, {kRows, kDepth}); };
  const Tensor original = weights();
  const TfLiteNetwork reference{
      {{"x", {{1, kDepth}}}, {"w", {.shape = original.shape(), .constant = original}}, {"y", {{1, kRows}}}},
      {{"FULLY_CONNECTED", "y", {"x", "w"}}}};
  std::vector<float> matrix(std::size_t{kDepth} * kDepth);
  for (unsigned index = 0; index < matrix.size(); ++index)
    matrix[index] = hadamardAt(index / kDepth, index % kDepth);
  TfLiteNetwork rotated = reference;
  rotated.tensors["w"] = rotatedInt8(original);
  rotated.tensors["h"] = {.shape = {kDepth, kDepth}, .constant = Tensor::of({kDepth, kDepth}, matrix)};
  rotated.tensors["turned"] = {{1, kDepth}};
  rotated.operators = {{"FULLY_CONNECTED", "turned", {"x", "h"}}, {"FULLY_CONNECTED", "y", {"turned", "w"}}};
  const Tensors inputs = randomInputs(random, {1, kDepth}, 16);
  const auto differs = [](const Comparison& comparison) {
    return std::ranges::count(comparison.findings, FindingKind::WeightsDiffer, &Finding::kind) > 0;
  };

  const auto sound = compareNetworks(reference, rotated, inputs);
  ASSERT_EQ(sound->layers.size(), 1);
  EXPECT_GT(sound->layers[0].weights->error.rank(), 40);
  EXPECT_GT(sound->outputs[0].error.rank(), 35);
  EXPECT_FALSE(differs(*sound));

  rotated.tensors["w"] = rotatedInt8(weights());
  EXPECT_TRUE(differs(*compareNetworks(reference, rotated, inputs)));
}

}  // namespace
}  // namespace ql::test
