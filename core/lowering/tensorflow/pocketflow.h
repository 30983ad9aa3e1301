#pragma once

#include "core/lowering/node_lowering.h"

/// PocketFlow has no operator for its quantizer, and spells it out:
///     beta = min(x), alpha = max(x) - beta + epsilon, k = 2^bits - 1
///     y = alpha * (round((x - beta) / alpha * k) / k) + beta
namespace ql::tf {

struct PocketFlowChain {
  ValueId x = kNone;
  ValueId axes = kNone;  ///< Those that min and max reduce. With buckets, the last axis is left.
  ValueId epsilon = kNone;
  int bits = 0;
};

/// The chain that ends in this node, if one does. Throws when its bit width is not a constant.
std::optional<PocketFlowChain> findPocketFlowChain(const NodeLowering& n);

void emitPocketFlowQuantizer(NodeLowering& n, const PocketFlowChain& chain);

}  // namespace ql::tf
