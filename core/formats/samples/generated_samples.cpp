#include "core/formats/samples/generated_samples.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/token_tables.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Either a tensor that all samples share, or a range to draw from.
struct Recipe {
  Tensor fixed;
  DType type = DType::Float32;
  Shape shape;
  double lowest = 0;
  double highest = 1;
};

Tensor positionsFrom(std::int64_t first, DType type, const Shape& shape) {
  Tensor positions(DType::Int64, shape);
  const std::span<std::int64_t> values = positions.mutableValues<std::int64_t>();
  for (std::int64_t at = 0; at < positions.size(); ++at)
    values[at] = first + at % (shape.empty() ? 1 : shape.back());
  return cast(positions, type);
}

Recipe recipeFor(const Graph& graph, ValueId id, const Shape& shape, const SequenceLengths& sequence,
                 const InputOptions& options) {
  const Value& input = graph.values[id];
  if (!input.unusable.empty())
    refuse("no values can be generated for the input '{}': {}", input.name, input.unusable);
  const DType type = input.type.value_or(DType::Float32);
  requireMemory(packedByteSize(DType::Float32, elementCount(shape)));
  const auto all = [&](double value) { return Recipe{.fixed = Tensor::filled(type, shape, value)}; };
  const auto between = [&](double lowest, double highest) {
    return Recipe{.type = type, .shape = shape, .lowest = lowest, .highest = highest};
  };
  const auto named = [&](std::string_view word) { return mentions(input.name, word); };

  if (isMask(input)) return {.fixed = fullMask(input, shape)};
  // Such a switch chooses between a first step and one that reads the cache, or turns training on.
  if (type == DType::Bool) return all(named("cache") && sequence.past > 0 ? 1 : 0);
  const std::optional<std::int64_t> rows = tableRowsIndexedBy(graph, id);
  if (isFloat(type) && !rows) {
    if (named("keep_prob")) return all(1);
    const auto range = options.expectedRanges.find(input.name);
    return range != options.expectedRanges.end() ? between(range->second.first, range->second.second)
                                                 : between(0, 1);
  }
  if (named("position")) return {.fixed = positionsFrom(sequence.past, type, shape)};
  if (named("token_type") || named("segment") || named("type_ids")) return all(0);
  if (rows) return between(0, std::min<double>(*rows - 1, infoOf(type).highest));
  if (named("len") && shape.size() <= 1) return all(sequence.current);
  return infoOf(type).bits <= 16 ? between(infoOf(type).lowest, infoOf(type).highest) : between(0, 1);
}

/// The standard fixes the engine's numbers, but not those of its distributions.
Tensor draw(const Recipe& recipe, std::mt19937& random) {
  Tensor tensor(DType::Float64, recipe.shape);
  const bool whole = !isFloat(recipe.type);
  const double width = recipe.highest - recipe.lowest;
  const auto share = [&] { return std::ldexp(random(), -32); };
  for (double& value : tensor.mutableValues<double>()) {
    // Real data seldom reaches the ends of its range, and the mean of three draws seldom does.
    value = whole ? recipe.lowest + std::floor(share() * (width + 1))
                  : recipe.lowest + (share() + share() + share()) / 3 * width;
  }
  return cast(tensor, recipe.type);
}

class GeneratedSamples : public Samples {
 public:
  GeneratedSamples(const InputOptions& options, const Graph& graph)
      : size_(graph.inputs.empty() ? 1 : options.generatedCount) {
    require(size_ <= limits::kSamples, "{} samples are more than the limit of {}", size_, limits::kSamples);
    const std::vector<Shape> shapes = chooseInputShapes(graph, options.dimensions);
    const SequenceLengths sequence = sequenceLengthsOf(graph, shapes);
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      recipes_.push_back(recipeFor(graph, graph.inputs[index], shapes[index], sequence, options));
    }
  }

  std::int64_t size() const override { return size_; }
  bool generated() const override { return true; }
  std::string description() const override {
    return size_ == 1 ? tr("1 generated sample") : tr("{} generated samples", size_);
  }

  Tensors read(std::int64_t index) const override {
    std::mt19937 random(index + 1);
    Tensors inputs;
    for (const Recipe& recipe : recipes_)
      inputs.push_back(recipe.fixed ? recipe.fixed : draw(recipe, random));
    return inputs;
  }

 private:
  std::int64_t size_;
  std::vector<Recipe> recipes_;
};

}  // namespace

std::shared_ptr<const Samples> generateSamples(const InputOptions& options, const Model& model) {
  return inContext(model.path, [&] { return std::make_shared<GeneratedSamples>(options, *model.graph); });
}

Tensor fullMask(const Value& input, const Shape& shape) {
  const DType type = input.type.value_or(DType::Float32);
  // A float mask with an axis for heads is added to the scores, and a padding mask marks what to hide.
  const bool zeroShows = (isFloat(type) && shape.size() == 4 &&
                          (mentions(input.name, "att") || mentions(input.name, "causal"))) ||
                         mentions(input.name, "key_padding");
  return Tensor::filled(type, shape, zeroShows ? 0 : 1);
}

}  // namespace ql
