#pragma once

#include "core/graph/graph.h"

namespace ql {

/// The positions of one sample that its attention mask hides. Nothing reads what a model computes there.
class HiddenPositions {
 public:
  /// `inputs` are the graph's.
  HiddenPositions(const Graph& graph, const Tensors& inputs);

  std::int64_t count() const { return hidden_; }

  /// The tensor without them, where its shape shows which of its axes count positions.
  Tensor dropFrom(const Tensor& tensor) const;
  /// The same for a tensor that is shaped like the mask.
  Tensor dropFromTokens(const Tensor& tokens) const;

 private:
  Shape shape_;   ///< Of the mask: rows, positions.
  Tensor shown_;  ///< Offsets into it.
  std::int64_t hidden_ = 0;
};

}  // namespace ql
