#include "core/analysis/pair/compare.h"
#include "core/kernels/rounding/quantize.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

TEST(DynamicChain, IsOneLayerThatGoesByItsProduct) {
  std::mt19937 random(1);
  const Tensor weights = randomFloats(random, {16, 8}, -0.1F, 0.1F);
  const Quantization grid{Grid::of(DType::Int8), Tensor::scalar(0.002F)};
  const Sided<ModelPtr> models{Sketch()
                                   .declare("x", DType::Float32, {1, 16})
                                   .constant("w", weights)
                                   .node("MatMul", "product", {"x", "w"}, {"y"})
                                   .open(),
                               Sketch()
                                   .declare("x", DType::Float32, {1, 16})
                                   .constant("w", quantize(weights, grid))
                                   .constant("w_scale", grid.scale)
                                   .node("DynamicQuantizeLinear", "round", {"x"}, {"codes", "scale", "zero"})
                                   .node("MatMulInteger", "product", {"codes", "w", "zero"}, {"sums"})
                                   .node("Cast", "cast", {"sums"}, {"real_sums"}, {{"to", std::int64_t{1}}})
                                   .node("Mul", "scales", {"scale", "w_scale"}, {"factor"})
                                   .node("Mul", "rescale", {"real_sums", "factor"}, {"y"})
                                   .open()};
  Progress progress;
  const auto comparison = compareModels(models, *openSamples({}, *models.reference->file), {}, progress);
  ASSERT_EQ(comparison->layers.size(), 1);
  EXPECT_EQ(comparison->layers[0].op, "MatMulInteger");
  EXPECT_EQ(comparison->layers[0].kernel, "integer matrix product with exact sums");
}

}  // namespace
}  // namespace ql::test
