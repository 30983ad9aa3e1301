#include "tests/support/transformer.h"

#include "core/analysis/pair/pair_samples.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql::test {

ModelPtr openTransformer(int layers, bool quantized) {
  constexpr std::int64_t kTokens = 4;
  constexpr std::int64_t kWidth = 8;
  std::mt19937 random(1);
  Sketch sketch;
  sketch.declare("x", DType::Float32, {1, kTokens, kWidth})
      .declare("mask", DType::Float32, {1, kTokens, kTokens});
  sketch.constant("shape", Tensor::list(Ints{1, kTokens, kWidth})).constant("scale", Tensor::scalar(0.35F));

  const auto apply = [&](const std::string& op, const std::string& name, const Sketch::Names& inputs) {
    sketch.node(op, name, inputs, {name + "_out"});
    return name + "_out";
  };
  const auto weights = [&](const std::string& name, const Shape& shape) {
    sketch.constant(name, randomFloats(random, shape));
    return name;
  };
  const auto dense = [&](const std::string& name, const std::string& input) {
    const std::string product =
        apply("MatMul", name + "/MatMul", {input, weights(name + ".weight", {kWidth, kWidth})});
    return apply("Add", name + "/Add", {product, weights(name + ".bias", {kWidth})});
  };
  const auto rounded = [&](const std::string& value) {
    if (quantized) sketch.qdq(value);
    return quantized ? value + "_dq" : value;
  };
  const auto addAndNormalize = [&](const std::string& scope, const std::string& first,
                                   const std::string& second) {
    const std::string sum = apply("Add", scope + "residual", {first, second});
    return rounded(apply("LayerNormalization", scope + "norm", {sum, weights(scope + "gain", {kWidth})}));
  };

  std::string x = "x";
  const auto addLayer = [&](int layer) {
    const std::string attention = fmt::format("/layer{}/attention/", layer);
    const std::string query = apply("Reshape", attention + "heads", {dense(attention + "query", x), "shape"});
    sketch.node("Transpose", attention + "turn", {dense(attention + "key", x)}, {attention + "keys"},
                {{"perm", Ints{0, 2, 1}}});
    std::string scores = apply("MatMul", attention + "scores", {query, attention + "keys"});
    scores =
        apply("Add", attention + "masked", {apply("Mul", attention + "scaled", {scores, "scale"}), "mask"});
    scores = apply("Softmax", attention + "softmax", {scores});
    std::string mixed = rounded(apply("MatMul", attention + "mix", {scores, dense(attention + "value", x)}));
    mixed = apply("Reshape", attention + "joined", {mixed, "shape"});
    x = addAndNormalize(attention, x, dense(attention + "out", mixed));

    const std::string feed = fmt::format("/layer{}/feed/", layer);
    const std::string hidden = rounded(apply("Relu", feed + "relu", {dense(feed + "up", x)}));
    x = addAndNormalize(feed, x, dense(feed + "down", hidden));
  };
  for (int layer = 0; layer < layers; ++layer) addLayer(layer);
  return sketch.open();
}

std::shared_ptr<const Comparison> compareOnce(const Sided<ModelPtr>& models, Progress* progress) {
  Progress unwatched;
  return compareModels(models, *openSamples({.generatedCount = 1}, models), {.threads = 1},
                       progress ? *progress : unwatched);
}

}  // namespace ql::test
