#pragma once

#include "core/tensor/tensor.h"

/// The parts of attention, on tensors of [batch, heads, positions, size]. Keys and values may have
/// fewer heads than the queries: each then serves a run of them.
namespace ql {

/// From [batch, positions, heads × size], and back.
Tensor splitHeads(const Tensor& x, std::int64_t heads);
Tensor mergeHeads(const Tensor& x);

/// [batch, heads, queries, keys]. A `scale` of 0 stands for 1 / sqrt(size).
Tensor attentionScores(const Tensor& queries, const Tensor& keys, double scale);
/// cap * tanh(x / cap); x itself for a `cap` of 0.
Tensor softCap(const Tensor& x, double cap);
/// Softmax over the keys. A query that may see no key gets zeros.
Tensor attentionWeights(const Tensor& scores);
Tensor attend(const Tensor& weights, const Tensor& values);

/// Rotary position embedding of the first 2n elements of each head, by angles whose cosines and
/// sines are [batch or 1, positions, n]. Pairs are neighbours if `interleaved`, else n apart.
Tensor rotatePairs(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved);

}  // namespace ql
