#pragma once

#include <array>

#include "core/tensor/shape.h"

namespace ql {

/// A stretch of a dense result, and where each of N operands holds the elements that go with it.
template <std::size_t N>
struct Run {
  std::int64_t start = 0;
  std::int64_t length = 1;
  std::array<std::int64_t, N> offsets{};
  std::array<std::int64_t, N> steps{};
};

/// Walks a result of `shape` in runs that are as long as the operands' strides allow.
template <std::size_t N, class Visitor>
void forEachRun(const Shape& shape, const std::array<Ints, N>& strides, Visitor&& visitor) {
  if (elementCount(shape) == 0) return;
  Shape lengths;
  std::vector<std::array<std::int64_t, N>> steps;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    std::array<std::int64_t, N> step{};
    bool continuesPrevious = !lengths.empty();
    for (std::size_t operand = 0; operand < N; ++operand) {
      step[operand] = strides[operand][axis];
      continuesPrevious = continuesPrevious && steps.back()[operand] == step[operand] * shape[axis];
    }
    if (continuesPrevious) {
      lengths.back() *= shape[axis];
      steps.back() = step;
    } else {
      lengths.push_back(shape[axis]);
      steps.push_back(step);
    }
  }
  Run<N> run;
  if (!lengths.empty()) {
    run.length = lengths.back();
    run.steps = steps.back();
    lengths.pop_back();
  }
  Ints index(lengths.size());
  do {
    run.offsets = {};
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      for (std::size_t operand = 0; operand < N; ++operand)
        run.offsets[operand] += index[axis] * steps[axis][operand];
    }
    visitor(run);
    run.start += run.length;
  } while (nextIndex(index, lengths));
}

}  // namespace ql
