#include "core/repair/plain/float_graph.h"

#include <algorithm>

#include "core/kernels/moving/movement.h"
#include "core/match/data_flow.h"
#include "core/repair/plain/saturation.h"
#include "core/repair/plain/walk.h"

namespace ql::repair {
namespace {

using Kind = Product::Kind;

struct ProductRow {
  const char* op;
  Kind kind;
  WeightLayout layout;
  int operandInput;
  int weightInput;
  int biasInput;
};

constexpr ProductRow kProductRows[]{
    {"Conv", Kind::Convolution, WeightLayout::OIHW, 0, 1, 2},
    {"ConvTranspose", Kind::Transposed, WeightLayout::IOHW, 0, 1, 2},
    {"Gemm", Kind::Dense, WeightLayout::IO, 0, 1, 2},
    {"MatMul", Kind::Dense, WeightLayout::IO, 0, 1, kNone},
    {"Gather", Kind::Table, WeightLayout::IO, kNone, 0, kNone},
    {"CONV_2D", Kind::Convolution, WeightLayout::OHWI, 0, 1, 2},
    {"DEPTHWISE_CONV_2D", Kind::Convolution, WeightLayout::Depthwise1HWO, 0, 1, 2},
    {"TRANSPOSE_CONV", Kind::Transposed, WeightLayout::OHWI, 2, 1, 3},
    {"FULLY_CONNECTED", Kind::Dense, WeightLayout::OI, 0, 1, 2},
    {"BATCH_MATMUL", Kind::OfActivations, WeightLayout::IO, 0, 1, kNone},
    {"GATHER", Kind::Table, WeightLayout::IO, kNone, 0, kNone},
};

float largestFinite(const Tensor& tensor) {
  float largest = 0;
  for (const float value : tensor.values<float>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

}  // namespace

FloatGraph::FloatGraph(ModelPtr model, const Tensors& sample)
    : model_(std::move(model)), facts_(graph().values.size()), productAt_(graph().nodes.size(), kNone) {
  observe(sample);
  for (const ValueId id : graph().outputs) facts_[id].isOutput = true;
  for (const NodeId id : graph().nodes.ids()) {
    const Node& node = graph().nodes[id];
    if (const ValueId result = node.outputs.front(); result != kNone && facts_[result].isActivation) {
      facts_[result].bounds = onlyMoves(node) ? facts_[node.inputs[0]].bounds : boundsOfResult(graph(), node);
    }
    if (std::optional<Product> product = recognise(id)) add(std::move(*product));
  }
  for (const ValueId id : graph().values.ids()) {
    if (facts_[id].isActivation) facts_[id].felt = feltRangeOf(*model_->plan, id);
  }
}

void FloatGraph::observe(const Tensors& sample) {
  const DataFlow flow(*model_->plan);
  const auto note = [&](ValueId id, const Tensor& tensor) {
    ValueFacts& facts = facts_[id];
    facts.shape = tensor.shape();
    facts.isFloat = tensor && tensor.type() == DType::Float32;
    facts.isActivation = facts.isFloat && flow.carriesData(id);
    if (facts.isActivation) facts.largest = largestFinite(tensor);
  };
  for (const ValueId id : graph().values.ids()) note(id, graph().values[id].constant);
  for (std::size_t index = 0; index < sample.size(); ++index) note(graph().inputs[index], sample[index]);
  for (Walk walk(*model_->plan, sample); !walk.done();) {
    const Node& node = graph().nodes[walk.position()];
    walk.step();
    for (const ValueId id : node.outputs) {
      if (id != kNone) note(id, walk.valueOf(id));
    }
  }
}

std::optional<Product> FloatGraph::recognise(NodeId id) const {
  const Node& node = graph().nodes[id];
  const auto* row =
      std::ranges::find_if(kProductRows, [&](const ProductRow& each) { return each.op == node.op; });
  if (row == std::end(kProductRows) || !node.domain.empty() || !facts_[node.outputs[0]].isActivation)
    return {};
  Product product{.kind = row->kind, .node = id, .layout = row->layout, .result = node.outputs[0]};
  if (const ValueId operand = inputOf(node, row->operandInput); operand != kNone) {
    if (!facts_[operand].isActivation || facts_[operand].shape.empty()) return {};
    product.operands = {operand};
  }
  const auto results = static_cast<double>(elementCount(facts_[product.result].shape));
  const ValueId second = node.inputs[row->weightInput];
  if (facts_[second].isActivation && (node.op == "MatMul" || row->kind == Kind::OfActivations)) {
    product.kind = Kind::OfActivations;
    product.work = results * static_cast<double>(facts_[product.operands[0]].shape.back());
    product.operands.push_back(second);
    return product;
  }
  product.weightInput = row->weightInput;
  product.biasInput = row->biasInput;
  if (row->kind == Kind::OfActivations || !facts_[second].isFloat || weightsOf(product).size() == 0 ||
      !describeWeights(product))
    return {};
  const Tensor& weights = weightsOf(product);
  if (product.kind != Kind::Table)
    product.work = results * static_cast<double>(weights.size()) /
                   static_cast<double>(weights.dim(outputAxisOf(product)));
  return product;
}

bool FloatGraph::describeWeights(Product& product) const {
  const Node& node = nodeOf(product);
  const Tensor& weights = weightsOf(product);
  if (product.kind == Kind::Table)
    return weights.rank() == 2 && attributeOr<std::int64_t>(node, "axis", 0) == 0;
  if (product.kind == Kind::Dense ? weights.rank() != 2 : weights.rank() < 3) return false;
  if (attributeOr<std::int64_t>(node, "transB", 0) != 0) product.layout = WeightLayout::OI;
  const std::int64_t rows = weights.dim(outputAxisOf(product));
  const ValueId bias = inputOf(node, product.biasInput);
  const bool isPlain = attributeOr<std::int64_t>(node, "transA", 0) == 0 &&
                       attributeOr(node, "alpha", 1.0) == 1 && attributeOr(node, "beta", 1.0) == 1 &&
                       (bias == kNone || graph().values[bias].constant.shape() == Shape{rows}) &&
                       (product.kind != Kind::Transposed || attributeOr<std::int64_t>(node, "group", 1) == 1);
  if (!isPlain) {
    product.biasInput = kNone;
    return true;
  }
  const Shape& operand = facts_[product.operands[0]].shape;
  const bool channelsLast = isTfLite() || product.kind == Kind::Dense;
  product.resultAxis = channelsLast ? static_cast<int>(facts_[product.result].shape.size()) - 1 : 1;
  if (product.kind == Kind::Transposed) return true;
  const int axis = channelsLast ? static_cast<int>(operand.size()) - 1 : 1;
  if (product.kind == Kind::Convolution) product.taps = elementCount(windowOf(product, operand).size);
  const std::int64_t perGroup = weights.size() / rows / product.taps;
  product.groups = product.kind == Kind::Convolution ? operand[axis] / perGroup : 1;
  // A dense layer of TensorFlow Lite also flattens.
  if (operand[axis] == product.groups * perGroup) product.operandAxis = axis;
  return true;
}

void FloatGraph::add(Product product) {
  const auto index = static_cast<int>(products_.size());
  const Value& raw = graph().values[product.result];
  if (raw.consumers.size() == 1 && isClamp(graph().nodes[raw.consumers[0]]) &&
      !facts_[product.result].isOutput)
    product.result = graph().nodes[raw.consumers[0]].outputs[0];
  facts_[product.result].producer = index;
  facts_[product.result].channelAxis = product.resultAxis;
  for (const ValueId operand : product.operands) {
    facts_[operand].readers.push_back(index);
    if (facts_[operand].channelAxis == kNone) facts_[operand].channelAxis = product.operandAxis;
  }
  productAt_[product.node] = index;
  work_ += product.work;
  products_.push_back(std::move(product));
}

Tensor FloatGraph::matrixOf(const Product& product) const {
  const Tensor ordered = toOutputMajor(weightsOf(product), product.layout);
  return ordered.reshaped({ordered.dim(0), ordered.size() / ordered.dim(0)});
}

Tensor FloatGraph::asStored(const Product& product, const Tensor& matrix) const {
  return fromOutputMajor(matrix, product.layout, weightsOf(product).shape());
}

int FloatGraph::outputAxisOf(const Product& product) {
  if (product.layout == WeightLayout::Depthwise1HWO) return 3;
  return product.layout == WeightLayout::IO || product.layout == WeightLayout::IOHW ? 1 : 0;
}

Tensor FloatGraph::biasOf(const Product& product) const {
  const ValueId id = inputOf(nodeOf(product), product.biasInput);
  return id == kNone ? Tensor() : graph().values[id].constant;
}

PlacedWindow FloatGraph::windowOf(const Product& product, const Shape& operand) const {
  if (product.kind != Kind::Convolution) return {};
  const Node& node = nodeOf(product);
  const Layout layout = isTfLite() ? Layout::ChannelsLast : Layout::ChannelsFirst;
  Window window{.size = spatialShapeOf(weightsOf(product).shape(), layout)};
  const auto number = [&](const char* name) { return attributeOr<std::int64_t>(node, name, 1); };
  if (isTfLite()) {
    window.strides = {number("stride_h"), number("stride_w")};
    window.dilations = {number("dilation_h_factor"), number("dilation_w_factor")};
  } else {
    window.strides = attributeOr(node, "strides", Ints());
    window.dilations = attributeOr(node, "dilations", Ints());
    const Ints pads = attributeOr(node, "pads", Ints());
    window.before.assign(pads.begin(), pads.begin() + std::ssize(pads) / 2);
    window.after.assign(pads.begin() + std::ssize(pads) / 2, pads.end());
  }
  const std::string padding = attributeOr(node, isTfLite() ? "padding" : "auto_pad", std::string());
  if (padding.starts_with("SAME"))
    window.padding = padding == "SAME_LOWER" ? Padding::SameLower : Padding::SameUpper;
  return placeWindow(window, spatialShapeOf(operand, layout));
}

}  // namespace ql::repair
