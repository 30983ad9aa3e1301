#include "core/analysis/pair/compare.h"
#include "core/kernels/rounding/quantize.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql {
namespace {

/// ONNX Runtime looks the codes up first, and dequantizes the rows that it found.
TEST(Embedding, ATableOfCodesIsRoundedWeightsAndNoFault) {
  std::mt19937 random(1);
  const Tensor table = test::randomFloats(random, {64, 16}, -0.1F, 0.1F);
  const Quantization grid{Grid::of(DType::Int8), Tensor::scalar(0.002F)};
  const Sided<ModelPtr> models{test::Sketch()
                                   .declare("ids", DType::Int64, {1, 8})
                                   .constant("table", table)
                                   .node("Gather", "lookup", {"table", "ids"}, {"rows"})
                                   .open(),
                               test::Sketch()
                                   .declare("ids", DType::Int64, {1, 8})
                                   .constant("table", quantize(table, grid))
                                   .constant("scale", grid.scale)
                                   .node("Gather", "lookup", {"table", "ids"}, {"codes"})
                                   .node("DequantizeLinear", "read", {"codes", "scale"}, {"rows"})
                                   .open()};
  Progress progress;
  const auto comparison = compareModels(models, *openSamples({}, *models.reference->file), {}, progress);
  ASSERT_EQ(comparison->layers.size(), 1);
  EXPECT_NE(comparison->layers[0].weights->quantizer, kNone);
  EXPECT_NEAR(comparison->layers[0].weights->error.sqnrDb, 40, 0.5) << "uniform values over 100 steps";
  EXPECT_TRUE(comparison->findings.empty());
}

}  // namespace
}  // namespace ql
