// The ways that only large tensors take: views of huge weights, and several threads on one sample.

#include <gtest/gtest.h>

#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/pair_samples.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"
#include "tests/core/kernels/plain.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

TEST(ViewedWeights, RoundAndMultiplyAsCopiesDo) {
  forEachSeed(12, [](std::mt19937& random) {
    std::uniform_int_distribution<std::int64_t> length(2, 70);
    const Tensor stored = randomFloats(random, {length(random), length(random)});
    for (const WeightLayout layout : {WeightLayout::IO, WeightLayout::OI}) {
      const Tensor copy = toOutputMajor(stored, layout);
      const Tensor view = layout == WeightLayout::IO ? viewOfColumns(stored) : viewOfRows(stored);
      EXPECT_TRUE(identical(toFloat(view), copy));
      EXPECT_TRUE(identical(toFloat(fromOutputMajor(view, layout, stored.shape())), stored));
      const Tensor x = randomFloats(random, {3, stored.dim(0)});
      EXPECT_TRUE(isClose(matmul(x, fromOutputMajor(view, layout, stored.shape())), matmul(x, stored)));

      for (const int axis : {0, 1, -1}) {
        Quantizer like{.quantization = {Grid::ofBits(4, true)}};
        like.quantization.grid.axis = axis;
        std::vector<float> scales(axis == 1 ? 1 : stored.dim(axis));
        for (float& scale : scales) scale = 1 / static_cast<float>(length(random));
        like.quantization.scale = Tensor::list(scales);
        const Tensor rounded = roundedAsStored({.viewed = true, .layout = layout, .shape = stored.shape()},
                                               view, like.quantization);
        EXPECT_TRUE(
            identical(toFloat(rounded), toOutputMajor(fakeQuantize(stored, like.quantization), layout)));
        EXPECT_TRUE(
            identical(toFloat(roundedToFit(view, like, axis == 0)), roundedToFit(copy, like, axis == 0)));
      }
    }
  });
}

ModelPtr openWideChain(bool quantized) {
  Sketch sketch;
  sketch.declare("x", DType::Float32, {1, 20000});
  std::string value = "x";
  for (const std::string op : {"Sin", "Tanh", "Cos", "Exp"}) {
    sketch.node(op, op, {value}, {op + "_out"});
    if (quantized) sketch.qdq(op + "_out");
    value = op + (quantized ? "_out_dq" : "_out");
  }
  return sketch.open();
}

TEST(OneSample, GivesTheSameFiguresOnSeveralThreads) {
  const Sided<ModelPtr> models{openWideChain(false), openWideChain(true)};
  const auto figuresOn = [&](int threads) {
    Progress progress;
    const auto comparison =
        compareModels(models, *openSamples({.generatedCount = 1}, models), {.threads = threads}, progress);
    std::vector<double> figures;
    for (const LayerResult& layer : comparison->layers)
      figures.insert(figures.end(), {layer.accumulated.sqnrDb, layer.own.sqnrDb, layer.share});
    return figures;
  };
  const std::vector<double> alone = figuresOn(1);
  ASSERT_EQ(alone.size(), 12);
  EXPECT_EQ(figuresOn(2), alone);
  EXPECT_EQ(figuresOn(5), alone);
}

}  // namespace
}  // namespace ql::test
