#include "core/kernels/spatial/suppression.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ql {
namespace {

float areaOf(const float* box) { return std::abs((box[2] - box[0]) * (box[3] - box[1])); }

float intersectionOverUnion(const float* first, const float* second) {
  float shared = 1;
  for (const int axis : {0, 1}) {
    const auto [firstLow, firstHigh] = std::minmax(first[axis], first[axis + 2]);
    const auto [secondLow, secondHigh] = std::minmax(second[axis], second[axis + 2]);
    shared *= std::max(std::min(firstHigh, secondHigh) - std::max(firstLow, secondLow), 0.0F);
  }
  return shared > 0 ? shared / (areaOf(first) + areaOf(second) - shared) : 0;
}

}  // namespace

Ints suppressNonMaxima(std::span<const float> corners, std::span<const float> scores,
                       const SuppressionOptions& options) {
  require(corners.size() == 4 * scores.size(), "{} scores do not fit {} boxes", scores.size(),
          corners.size() / 4);
  Ints candidates;
  for (std::int64_t box = 0; box < scores.size(); ++box) {
    if (scores[box] > options.scoreLimit) candidates.push_back(box);
  }
  std::ranges::stable_sort(candidates, [&](std::int64_t a, std::int64_t b) { return scores[a] > scores[b]; });
  Ints kept;
  for (const std::int64_t box : candidates) {
    if (std::ssize(kept) >= options.most) break;
    throwIfCancelled();
    const auto covers = [&](std::int64_t better) {
      return intersectionOverUnion(&corners[4 * better], &corners[4 * box]) > options.overlapLimit;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(box);
  }
  return kept;
}

}  // namespace ql
