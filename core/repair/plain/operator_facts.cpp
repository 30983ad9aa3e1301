#include "core/repair/plain/operator_facts.h"

#include <algorithm>

namespace ql::repair {
namespace {

bool isAmong(const Node& node, std::initializer_list<std::string_view> names) {
  return node.domain.empty() && std::ranges::count(names, node.op) > 0;
}

}  // namespace

bool onlyMoves(const Node& node) {
  return isAmong(node, {"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Identity", "RESHAPE",
                        "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"});
}

bool sharesScale(const Node& node) {
  return onlyMoves(node) || isAmong(node, {"MaxPool",
                                           "MAX_POOL_2D",
                                           "AVERAGE_POOL_2D",
                                           "PAD",
                                           "PADV2",
                                           "MIRROR_PAD",
                                           "CONCATENATION",
                                           "PACK",
                                           "UNPACK",
                                           "SPLIT",
                                           "SPLIT_V",
                                           "SLICE",
                                           "STRIDED_SLICE",
                                           "GATHER",
                                           "TILE",
                                           "RESIZE_BILINEAR",
                                           "RESIZE_NEAREST_NEIGHBOR",
                                           "SPACE_TO_BATCH_ND",
                                           "BATCH_TO_SPACE_ND",
                                           "MAXIMUM",
                                           "MINIMUM",
                                           "REDUCE_MAX",
                                           "REDUCE_MIN"});
}

bool isElementwise(const Node& node) {
  return isAmong(
      node, {"Add",  "Sub", "Mul",  "Div",   "Relu",     "Clip", "Sigmoid",  "HardSigmoid", "HardSwish",
             "Tanh", "Erf", "Gelu", "Pow",   "Elu",      "Mish", "Softplus", "LeakyRelu",   "ADD",
             "SUB",  "MUL", "RELU", "RELU6", "LOGISTIC", "TANH", "GELU",     "HARD_SWISH",  "LEAKY_RELU"});
}

bool takesCodes(const Node& node) {
  return sharesScale(node) || fixedResultOf(node, {}) ||
         isAmong(node, {"Conv",
                        "ConvTranspose",
                        "Gemm",
                        "MatMul",
                        "Add",
                        "Mul",
                        "Relu",
                        "Clip",
                        "Concat",
                        "AveragePool",
                        "GlobalAveragePool",
                        "CONV_2D",
                        "DEPTHWISE_CONV_2D",
                        "TRANSPOSE_CONV",
                        "FULLY_CONNECTED",
                        "BATCH_MATMUL",
                        "ADD",
                        "SUB",
                        "MUL",
                        "MEAN",
                        "SUM",
                        "RELU",
                        "RELU6",
                        "RELU_N1_TO_1",
                        "LEAKY_RELU",
                        "PRELU",
                        "HARD_SWISH",
                        "GELU",
                        "SQUARED_DIFFERENCE",
                        "RSQRT",
                        "ABS",
                        "EXP",
                        "LOG",
                        "ARG_MAX",
                        "ARG_MIN",
                        "SHAPE"});
}

std::optional<Quantization> fixedResultOf(const Node& node, const Grid& grid) {
  const auto fixed = [&](float scale, float zeroPoint) {
    return grid.bits() > 8 ? Quantization{grid, Tensor::scalar(1.0F / 32768), Tensor::scalar(0.0F)}
                           : Quantization{grid, Tensor::scalar(scale), Tensor::scalar(zeroPoint)};
  };
  if (isAmong(node, {"SOFTMAX", "LOGISTIC"})) return fixed(1.0F / 256, -128);
  if (isAmong(node, {"TANH", "L2_NORMALIZATION"})) return fixed(1.0F / 128, 0);
  if (isAmong(node, {"LOG_SOFTMAX"}) && grid.bits() <= 8) return fixed(1.0F / 16, 127);
  return std::nullopt;
}

Range boundsOfResult(const Graph& graph, const Node& node) {
  const std::string activation = attributeOr(node, "fused_activation_function", node.op);
  if (activation == "Relu" || activation == "RELU") return {0, HUGE_VAL};
  if (activation == "RELU6") return {0, 6};
  if (isAmong(node, {"Sigmoid", "HardSigmoid", "Softmax", "LOGISTIC", "SOFTMAX"})) return {0, 1};
  if (isAmong(node, {"Tanh", "Sin", "Cos", "Erf", "TANH"}) || activation == "RELU_N1_TO_1") return {-1, 1};
  if (!isAmong(node, {"Clip"})) return kUnbounded;
  const auto bound = [&](int input, const char* name, double otherwise) {
    const ValueId id = inputOf(node, input);
    return id != kNone && graph.values[id].constant.size() == 1 ? graph.values[id].constant.item()
                                                                : attributeOr(node, name, otherwise);
  };
  return {bound(1, "min", -HUGE_VAL), bound(2, "max", HUGE_VAL)};
}

bool isClamp(const Node& node) { return isAmong(node, {"Relu", "Clip"}); }

bool takesHalves(const Node& node) {
  // These take float32 parameters, or make their result's type themselves.
  return node.domain.empty() && node.implicitInputs.empty() && !node.op.starts_with("Random") &&
         !isAmong(node, {"Cast", "ConstantOfShape", "EyeLike", "Range", "Resize", "Upsample",
                         "NonMaxSuppression", "RoiAlign", "CumSum", "If", "Loop", "Scan"});
}

}  // namespace ql::repair
