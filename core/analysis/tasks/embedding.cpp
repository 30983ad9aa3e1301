// embedding: a vector whose direction is what counts, or one for each token.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/tasks/scores.h"
#include "core/base/text.h"
#include "core/formats/samples/free_dimensions.h"

namespace ql {
namespace {

constexpr double kKeptCosine = 0.98;
constexpr double kLostCosine = 0.9;
constexpr double kEnoughVectors = 4;
/// Neighbours are sought among so many, which bounds memory and a quadratic search.
constexpr std::int64_t kVectorsKept = 128;
/// A shorter list after a pool is more likely the scores of a network without a dense layer.
constexpr std::int64_t kFewestFeatures = 64;

using Vector = std::vector<float>;

double cosineOf(const Vector& first, const Vector& second) {
  const auto dot = [](const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  if (first == second) return 1;
  const double cosine = first.size() == second.size()
                            ? dot(first, second) / std::sqrt(dot(first, first) * dot(second, second))
                            : 0;
  return std::isfinite(cosine) ? cosine : 0;
}

/// The share of vectors whose nearest neighbour is the same in both models.
double neighboursKept(const std::map<std::int64_t, Sided<Vector>>& vectors) {
  double kept = 0;
  for (const auto& [index, own] : vectors) {
    Sided<std::pair<double, std::int64_t>> nearest{{-2, 0}, {-2, 0}};
    for (const auto& [otherIndex, other] : vectors) {
      for (const Side side : kSides) {
        if (otherIndex != index)
          nearest[side] = std::max(nearest[side], {cosineOf(own[side], other[side]), otherIndex});
      }
    }
    kept += nearest.reference.second == nearest.quantized.second ? 1 : 0;
  }
  return vectors.size() < 3 ? kUndefined : kept / static_cast<double>(vectors.size());
}

class EmbeddingTask : public Task {
 public:
  void add(TaskTally& tally, const TaskSample& sample) const override {
    const Tensor& whole = sample.outputs.reference[0];
    const std::int64_t rows = whole.rank() > 1 ? whole.dim(0) : 1;
    const std::int64_t length =
        whole.rank() == 3 ? whole.dim(2) : whole.size() / std::max<std::int64_t>(rows, 1);
    for (std::int64_t row = 0; row < rows && whole.size() > 0; ++row) {
      Sided<Vector> pooled{Vector(length), Vector(length)};
      for (const Side side : kSides) {
        const auto values =
            sample.outputs[side][0].values<float>().subspan(row * whole.size() / rows, whole.size() / rows);
        for (std::size_t index = 0; index < values.size(); ++index)
          pooled[side][index % length] += values[index];
      }
      const double distance = std::max(0.0, 1 - cosineOf(pooled.reference, pooled.quantized));
      tally[kVectors] += 1;
      tally[kDistances] += distance;
      tally[kSquares] += distance * distance;
      if (const std::int64_t index = sample.index * rows + row; index < kVectorsKept)
        tally.vectors[index] = std::move(pooled);
    }
  }

  TaskResult conclude(const TaskTally& tally) const override {
    const double count = tally.at(kVectors);
    if (count == 0) return {};
    const double cosine = 1 - tally.at(kDistances) / count;
    TaskResult result{
        .answers = cosine < kLostCosine ? Answers::Lost : Answers::Degraded,
        .enough = count >= kEnoughVectors || cosine < kLostCosine,
        .sentence = tr("the embeddings have a mean cosine of {:.4f} with the reference's", cosine),
        .agreement = std::max(0.0, cosine),
        .figures = {{"cosine", cosine},
                    {"cosine_error", standardError(tally.at(kDistances), tally.at(kSquares), count)},
                    {"neighbours_kept", neighboursKept(tally.vectors)},
                    {"count", count}},
        .loss = (1 - cosine) / (1 - kKeptCosine)};
    if (cosine >= kKeptCosine) result.answers = Answers::Kept;
    return result;
  }

 private:
  enum : std::uint8_t { kVectors, kDistances, kSquares };
};

std::string whyEmbedding(const TaskClues& clues, const OutputClue& output) {
  const Tensor& values = output.values;
  const bool isList = values.rank() == 2 || std::ranges::max(values.shape()) == values.size();
  const bool ofTokens =
      values.rank() == 3 && clues.tokens.rank() == 2 && values.dim(1) == clues.tokens.dim(1);
  if (mentions(output.name, "logit") || output.madeBy({"Softmax", "LogSoftmax", "Sigmoid"})) return {};
  const auto named = [&](const char* word) { return mentions(output.name, word); };
  if ((isList || values.rank() == 3) &&
      (named("embed") || named("hidden_state") || named("pooler") || named("feature")))
    return tr("its name says so");
  const bool normalized = output.madeBy({"Div"}) || output.maker.find("Norm") != std::string::npos;
  if (ofTokens && normalized) return tr("it is a normalized vector for each token");
  if (!isList || clues.hasLabels) return {};
  if (normalized) return tr("it is a pooled or normalized vector");
  // ImageNet's classes, with and without a background, also come straight from a pool.
  const bool features = values.size() >= kFewestFeatures && values.size() != 1000 && values.size() != 1001;
  return features && output.madeBy({"AveragePool", "MaxPool", "ReduceSum", "ReduceMax", "Gather"})
             ? tr("it is a pooled or normalized vector")
             : "";
}

}  // namespace

std::unique_ptr<Task> recogniseEmbedding(const TaskClues& clues) {
  const OutputClue& output = clues.outputs.front();
  if (output.whole || output.values.size() < 2) return nullptr;
  auto task = std::make_unique<EmbeddingTask>();
  task->outputs = {output.index};
  task->reason = whyEmbedding(clues, output);
  return clues.insisted || !task->reason.empty() ? std::move(task) : nullptr;
}

}  // namespace ql
