#pragma once

#include <cmath>

#include "core/graph/attributes.h"
#include "core/graph/model.h"
#include "core/stats/range_choice.h"

/// What a repair has to know about single operators of ONNX and TensorFlow Lite. Their names never clash.
namespace ql::repair {

/// Its results are values of its inputs, or means of them, so a runtime wants one scale for all.
bool sharesScale(const Node& node);
/// It only rearranges its first input.
bool onlyMoves(const Node& node);
/// Each element of its result depends on that place of its inputs alone.
bool isElementwise(const Node& node);
/// TensorFlow Lite has a kernel for it on 8-bit codes. In ONNX: quantizers usually round its result.
bool takesCodes(const Node& node);
/// The one quantization of its result that its integer kernel accepts, if there is only one.
std::optional<Quantization> fixedResultOf(const Node& node, const Grid& grid);
/// What its result cannot leave.
Range boundsOfResult(const Graph& graph, const Node& node);
/// A Relu or Clip of ONNX.
bool isClamp(const Node& node);
/// It can compute in float16 once all its float inputs are.
bool takesHalves(const Node& node);

constexpr Range kUnbounded{-HUGE_VAL, HUGE_VAL};

inline ValueId inputOf(const Node& node, int index) {
  return index >= 0 && index < node.inputs.size() ? node.inputs[index] : kNone;
}

}  // namespace ql::repair
