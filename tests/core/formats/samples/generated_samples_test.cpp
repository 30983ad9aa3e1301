#include <algorithm>

#include "core/formats/samples/free_dimensions.h"
#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

/// With the inputs of a decoder that Optimum exported, and a quantized table of five tokens.
Model decoder() {
  const Dimension batch = freeAxis("batch_size");
  return modelTaking(
      {{"input_ids", DType::Int64, {batch, freeAxis("sequence_length")}},
       {"attention_mask", DType::Int64, {batch, freeAxis("past_sequence_length + 1")}},
       {"position_ids", DType::Int64, {batch, freeAxis("sequence_length")}},
       {"past_key_values.0.key", DType::Float32, {batch, {2}, freeAxis("past_sequence_length"), {4}}},
       {"use_cache_branch", DType::Bool, {{1}}}},
      [](GraphBuilder& builder) {
        const auto id = [&](const char* name) { return builder.valueNamed(name); };
        builder.addConstant("codes", Tensor::zeros(DType::Int8, {5, 8}));
        builder.addNode({.op = "DequantizeLinear", .inputs = {id("codes")}, .outputs = {id("table")}});
        builder.addNode({.op = "Cast", .inputs = {id("input_ids")}, .outputs = {id("ids")}});
        builder.addNode({.op = "Gather", .inputs = {id("table"), id("ids")}, .outputs = {id("embedded")}});
      });
}

TEST(GeneratedSamples, DrawsEveryTokenOfTheTableAndNoOther) {
  const auto samples = openSamples({.dimensions = {{"sequence_length", 200}}}, decoder());
  EXPECT_TRUE(samples->generated());
  const auto [lowest, highest] = std::ranges::minmax(samples->read(0)[0].toInts());
  EXPECT_EQ(lowest, 0);
  EXPECT_EQ(highest, 4);
}

TEST(GeneratedSamples, StartsADecoderWithAnEmptyCache) {
  const Tensors inputs = openSamples({}, decoder())->read(0);
  EXPECT_TRUE(identical(inputs[1], Tensor::filled(DType::Int64, inputs[0].shape(), 1)));
  EXPECT_EQ(inputs[3].shape(), (Shape{1, 2, 0, 4}));
  EXPECT_EQ(inputs[4].item(), 0);
}

TEST(GeneratedSamples, KeepsMaskPositionsAndCacheConsistent) {
  const Tensors inputs =
      openSamples({.dimensions = {{"sequence_length", 2}, {"past_sequence_length", 3}}}, decoder())->read(0);
  EXPECT_EQ(inputs[1].shape(), (Shape{1, 5}));
  EXPECT_EQ(inputs[2].toInts(), (Ints{3, 4}));
  EXPECT_EQ(inputs[3].shape(), (Shape{1, 2, 3, 4}));
  EXPECT_EQ(inputs[4].item(), 1);
}

TEST(GeneratedSamples, RepeatsExactlyAndStaysInTheGivenRange) {
  const Model model = modelTaking({{"x", DType::Float32, {freeAxis(""), {500}}}});
  const InputOptions options{.expectedRanges = {{"x", {-3, 5}}}};
  const Tensor first = openSamples(options, model)->read(3)[0];
  EXPECT_TRUE(identical(first, openSamples(options, model)->read(3)[0]));
  EXPECT_FALSE(identical(first, openSamples(options, model)->read(4)[0]));
  const auto [lowest, highest] = std::ranges::minmax(first.toDoubles());
  EXPECT_NEAR(lowest, -2, 1);
  EXPECT_NEAR(highest, 4, 1);
}

TEST(GeneratedSamples, ListsTheDimensionsThatAUserMaySet) {
  std::vector<std::string> names;
  for (const FreeDimension& dimension : freeDimensionsOf(*decoder().graph)) names.push_back(dimension.name);
  EXPECT_EQ(names, (std::vector<std::string>{"sequence_length", "past_sequence_length"}));

  const Model model = modelTaking({{"x", DType::Float32, {freeAxis(""), freeAxis(""), freeAxis(""), {3}}}});
  EXPECT_EQ(openSamples({.dimensions = {{"x:1", 8}}}, model)->read(0)[0].shape(), (Shape{1, 8, 224, 3}));
  EXPECT_TRUE(failsWith([&] { openSamples({.dimensions = {{"height", 8}}}, model); },
                        "no free dimension 'height'. It has: x:0, x:1, x:2"));
  EXPECT_TRUE(
      failsWith([&] { openSamples({.dimensions = {{"x:1", 1 << 20}, {"x:2", 1 << 20}}}, model); }, "memory"));
}

}  // namespace
}  // namespace ql::test
