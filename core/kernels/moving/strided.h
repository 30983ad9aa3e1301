#pragma once

#include <array>

#include <algorithm>
#include "core/base/crew.h"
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

/// Walks elements `first` to before `end` of a result of `shape`, in runs that are as long as the operands'
/// strides allow.
template <std::size_t N, class Visitor>
void forEachRun(const Shape& shape, const std::array<Ints, N>& strides, std::int64_t first, std::int64_t end,
                const Visitor& visitor) {
  if (first == end) return;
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
  Run<N> run{.start = first};
  std::int64_t whole = 1;
  if (!lengths.empty()) {
    whole = lengths.back();
    run.steps = steps.back();
    lengths.pop_back();
  }
  Ints index = indexAt(first / whole, lengths);
  for (std::int64_t skipped = first % whole; run.start < end; skipped = 0, nextIndex(index, lengths)) {
    run.length = std::min(whole - skipped, end - run.start);
    for (std::size_t operand = 0; operand < N; ++operand) {
      run.offsets[operand] = skipped * run.steps[operand];
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        run.offsets[operand] += index[axis] * steps[axis][operand];
    }
    visitor(run);
    run.start += run.length;
  }
}

template <std::size_t N, class Visitor>
void forEachRun(const Shape& shape, const std::array<Ints, N>& strides, const Visitor& visitor) {
  forEachRun<N>(shape, strides, 0, elementCount(shape), visitor);
}

/// The same on the crew's threads, for runs that do not depend on each other. An element takes the time of
/// `valuesEach` values.
template <std::size_t N, class Visitor>
void shareOutRuns(const Shape& shape, const std::array<Ints, N>& strides, const Visitor& visitor,
                  std::int64_t valuesEach = 1) {
  forEachStretch(elementCount(shape), valuesEach, [&](std::int64_t first, std::int64_t end) {
    forEachRun<N>(shape, strides, first, end, visitor);
  });
}

}  // namespace ql
