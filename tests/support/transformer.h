#pragma once

#include "core/analysis/pair/compare.h"

namespace ql::test {

constexpr int kNodesInTransformerLayer = 25;

/// A narrow encoder with random weights, whose one mask feeds every layer. Its nodes are named
/// /layer0/attention/..., /layer0/feed/... The quantized twin rounds four tensors in each layer.
ModelPtr openTransformer(int layers, bool quantized);

/// On one generated sample.
std::shared_ptr<const Comparison> compareOnce(const Sided<ModelPtr>& models, Progress* progress = nullptr);

}  // namespace ql::test
