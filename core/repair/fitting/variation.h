#pragma once

#include <set>

#include "core/graph/graph.h"

namespace ql::repair {

/// Makes further samples out of given ones, since the samples that users have are narrower than the data that
/// their models meet. Pictures are mirrored, zoomed and recoloured, and texts get other words.
class Variation {
 public:
  explicit Variation(const Graph& graph);

  /// Call for each sample first.
  void observe(const Tensors& sample);
  /// False if it knows no way to vary these inputs.
  bool applies() const;
  /// `variant` counts from 1.
  Tensors vary(Tensors sample, int variant, std::uint32_t seed) const;

 private:
  struct Input {
    int colourAxis = kNone;       ///< Of a picture.
    std::int64_t vocabulary = 0;  ///< Of tokens.
    float lowest = 0;
    float highest = 0;
    std::optional<std::set<std::int64_t>> marks;  ///< Tokens that every sample has.
  };
  static Tensor variedPicture(const Tensor& picture, const Input& input, int variant, std::uint32_t seed);
  static Tensor variedTokens(const Tensor& tokens, const Input& input, std::uint32_t seed);

  std::vector<Input> inputs_;
};

}  // namespace ql::repair
