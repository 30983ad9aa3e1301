#include "core/repair/fitting/variation.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "core/formats/samples/token_tables.h"
#include "core/kernels/moving/movement.h"
#include "core/tensor/convert.h"

namespace ql::repair {
namespace {

constexpr std::int64_t kSmallestPicture = 24;
constexpr std::int64_t kColours = 3;
/// A smaller table holds positions or kinds of token.
constexpr std::int64_t kSmallestVocabulary = 50;
constexpr std::uint32_t kOneTokenIn = 3;

int colourAxisOf(const Tensor& tensor) {
  if (tensor.type() != DType::Float32 || tensor.rank() != 4 || tensor.dim(2) < kSmallestPicture) return kNone;
  if (tensor.dim(1) == kColours && tensor.dim(3) >= kSmallestPicture) return 1;
  return tensor.dim(3) == kColours && tensor.dim(1) >= kSmallestPicture ? 3 : kNone;
}

/// Where each position of a zoomed axis comes from. Past its ends the picture is mirrored.
Tensor positionsOf(std::int64_t length, double step, std::int64_t start) {
  Ints positions(length);
  for (std::int64_t index = 0; index < length; ++index) {
    const std::int64_t at =
        (start + static_cast<std::int64_t>(static_cast<double>(index) * step)) % (2 * length);
    positions[index] = at < length ? at : 2 * length - 1 - at;
  }
  return Tensor::list(positions);
}

}  // namespace

Variation::Variation(const Graph& graph) {
  for (const ValueId id : graph.inputs)
    inputs_.push_back({.vocabulary = tableRowsIndexedBy(graph, id).value_or(0)});
  // Any other input that looks rows up counts something.
  const auto words = std::ranges::max_element(inputs_, {}, &Input::vocabulary);
  for (Input& input : inputs_) {
    if (&input != &*words || input.vocabulary < kSmallestVocabulary) input.vocabulary = 0;
  }
}

void Variation::observe(const Tensors& sample) {
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    input.colourAxis = colourAxisOf(sample[index]);
    if (input.colourAxis != kNone) {
      const auto [lowest, highest] = std::ranges::minmax(sample[index].values<float>());
      input.lowest = std::min(input.lowest, lowest);
      input.highest = std::max(input.highest, highest);
    }
    if (!isInteger(sample[index].type())) input.vocabulary = 0;
    if (input.vocabulary == 0) continue;
    const Ints tokens = sample[index].toInts();
    if (!input.marks) input.marks.emplace(tokens.begin(), tokens.end());
    std::erase_if(*input.marks, [&](std::int64_t token) { return std::ranges::count(tokens, token) == 0; });
  }
}

bool Variation::applies() const {
  return std::ranges::any_of(
      inputs_, [](const Input& input) { return input.colourAxis != kNone || input.vocabulary > 0; });
}

Tensors Variation::vary(Tensors sample, int variant, std::uint32_t seed) const {
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const Input& input = inputs_[index];
    if (input.colourAxis != kNone) sample[index] = variedPicture(sample[index], input, variant, seed);
    if (input.vocabulary > 0) sample[index] = variedTokens(sample[index], input, seed);
  }
  return sample;
}

Tensor Variation::variedPicture(const Tensor& picture, const Input& input, int variant, std::uint32_t seed) {
  std::mt19937 random(seed);
  const bool isCloser = variant % 2 == 0;
  Tensor result = picture;
  for (int axis = 1; axis < picture.rank(); ++axis) {
    const std::int64_t length = picture.dim(axis);
    const auto start = static_cast<std::int64_t>(random() % (2 * length));
    result = gather(result, positionsOf(length, axis == input.colourAxis ? 1 : (isCloser ? 0.7 : 1.5), start),
                    axis);
  }
  const auto values = result.mutableValues<float>();
  const auto mean = static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0) /
                                       static_cast<double>(values.size()));
  const float contrast = random() % 2 == 0 ? 1.3F : 0.7F;
  const float middle = random() % 2 == 0 ? mean : (input.lowest + input.highest) / 2;
  for (float& value : values)
    value = std::clamp(middle + (value - mean) * contrast, input.lowest, input.highest);
  return result;
}

Tensor Variation::variedTokens(const Tensor& tokens, const Input& input, std::uint32_t seed) {
  std::mt19937 random(seed);
  Ints ids = tokens.toInts();
  // The last one is padding, if there is any.
  const std::int64_t last = ids.empty() ? 0 : ids.back();
  for (std::int64_t& id : ids) {
    if (id != last && !input.marks->contains(id) && random() % kOneTokenIn == 0)
      id = static_cast<std::int64_t>(random() % input.vocabulary);
  }
  return cast(Tensor::of(tokens.shape(), ids), tokens.type());
}

}  // namespace ql::repair
