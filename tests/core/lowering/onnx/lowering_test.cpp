#include <algorithm>

#include "core/formats/read_model.h"
#include "core/lowering/lower_model.h"
#include "core/runtime/execution.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql {
namespace {

using test::Sketch;
using Names = std::vector<std::string>;

std::shared_ptr<const Plan> fixture(const std::string& name) {
  return lowerModel(*readModel(test::sourcePath("tests/fixtures/onnx/" + name + ".onnx")));
}

const Step& canonicalStep(const Plan& plan, SlotId slot) {
  return plan.step(plan.producerOf(slot, Form::Canonical));
}

/// The canonical steps from `slot` back to the graph's input, along each step's first input.
Names spine(const Plan& plan, SlotId slot) {
  Names ops;
  for (; plan.producerOf(slot, Form::Canonical) != kNone; slot = canonicalStep(plan, slot).inputs.at(0))
    ops.push_back(canonicalStep(plan, slot).meaning.op);
  return ops;
}

SlotId firstOutputOf(const Plan& plan, const std::string& op) {
  return std::ranges::find(plan.graph().nodes, op, &Node::op)->outputs.at(0);
}

std::string refusalOf(Sketch& sketch) {
  const auto plan = lowerModel(*sketch.model());
  return plan->refusals().empty() ? "" : plan->refusals()[0].reason;
}

TEST(OnnxLowering, SpellsAQuantizedConvolutionAsDequantizeComputeQuantize) {
  const auto plan = fixture("products");
  const SlotId out = firstOutputOf(*plan, "QLinearConv");
  ASSERT_EQ(spine(*plan, out), (Names{"QuantizeLinear", "Conv", "DequantizeLinear"}));
  const Step& convolution = canonicalStep(*plan, canonicalStep(*plan, out).inputs[0]);
  EXPECT_EQ(canonicalStep(*plan, convolution.inputs[1]).meaning.grid.typeName(), "int8");
  EXPECT_EQ(canonicalStep(*plan, convolution.inputs[2]).meaning.grid.typeName(), "int32");
  EXPECT_EQ(plan->step(plan->producerOf(out, Form::Written)).kernelName,
            "integer convolution with exact sums");
}

TEST(OnnxLowering, RecognizesEveryDynamicChain) {
  const auto plan = fixture("dynamic_chains");
  Names products;
  for (const ValueId output : plan->graph().outputs) {
    const Names ops = spine(*plan, output);
    products.push_back(ops[0]);
    EXPECT_EQ(Names(ops.begin() + 1, ops.end()), (Names{"DequantizeLinear", "QuantizeLinear"}));
  }
  EXPECT_EQ(products, (Names{"MatMul", "MatMul", "Conv", "Conv"}));
  EXPECT_TRUE(canonicalStep(*plan, firstOutputOf(*plan, "DynamicQuantizeLinear")).meaning.insideOperator);
}

TEST(OnnxLowering, LeavesAChainAloneWhoseFactorIsNoScaleOfTheWeights) {
  Sketch sketch;
  sketch.constant("w", Tensor::zeros(DType::Int8, {2, 2}))
      .constant("rows", Tensor::of<float>({2, 1}, {1, 2}));
  sketch.node("DynamicQuantizeLinear", "", {"x"}, {"codes", "scale", "zero"})
      .node("MatMulInteger", "", {"codes", "w", "zero"}, {"sums"})
      .node("Cast", "", {"sums"}, {"real"}, {{"to", std::int64_t{1}}})
      .node("Mul", "", {"scale", "rows"}, {"factor"})
      .node("Mul", "", {"real", "factor"}, {"y"});
  const auto plan = lowerModel(*sketch.model());
  EXPECT_EQ(spine(*plan, plan->graph().findValue("y")).at(0), "Mul");
}

TEST(OnnxLowering, ShowsPackedWeightsAsABlockedQuantizer) {
  const auto plan = fixture("blocked");
  const Step& product = canonicalStep(*plan, firstOutputOf(*plan, "MatMulNBits"));
  const Step& weights = canonicalStep(*plan, product.inputs[1]);
  EXPECT_EQ(weights.meaning.role, Role::Dequantize);
  EXPECT_EQ(weights.meaning.grid.typeName(), "uint2");
  EXPECT_EQ(weights.meaning.grid.blockSize, 16);
  EXPECT_EQ(plan->constant(weights.inputs[0]).shape(), (Shape{3, 40}));
}

TEST(OnnxLowering, KeepsTheLayersInsideAFunctionVisible) {
  const auto plan = fixture("functions");
  EXPECT_EQ(spine(*plan, firstOutputOf(*plan, "Dense")), (Names{"LeakyRelu", "MatMul"}));
}

TEST(OnnxLowering, HandsOnUnroundedCodes) {
  Sketch sketch;
  sketch.constant("scale", Tensor::scalar(2.0F)).constant("zero", Tensor::scalar<std::int8_t>(1));
  sketch.node("MaxPool", "", {"codes"}, {"pooled"}, {{"kernel_shape", Ints{2}}})
      .node("Concat", "", {"pooled", "pooled"}, {"joined"}, {{"axis", std::int64_t{1}}})
      .node("Flatten", "", {"joined"}, {"flat"})
      .node("DequantizeLinear", "", {"flat", "scale", "zero"}, {"y"});
  const auto plan = lowerModel(*sketch.model());
  const Tensors result =
      runPlan(*plan, {Tensor::of<float>({1, 1, 2}, {0.5, 2.25})}, slotsOf(plan->graph().outputs));
  EXPECT_TRUE(test::isClose(result[0], Tensor::of<float>({1, 2}, {2.5, 2.5})));
}

TEST(OnnxLowering, SaturatesAnIntegerProductThatOverflows) {
  Sketch sketch;
  sketch.constant("w", Tensor::of<std::int8_t>({1, 2}, {100, -100})).constant("one");
  sketch.constant("zero", Tensor::scalar<std::int8_t>(0));
  sketch.node("QLinearMatMul", "", {"x", "one", "zero", "w", "one", "zero", "one", "zero"}, {"y"});
  const auto plan = lowerModel(*sketch.model());
  EXPECT_EQ(
      runPlan(*plan, {Tensor::of<std::int8_t>({1, 1}, {3})}, slotsOf(plan->graph().outputs))[0].toInts(),
      (Ints{127, -128}));
}

std::shared_ptr<const Model> fixNeuronOf(const std::string& bits) {
  GraphBuilder builder;
  const ValueId x = builder.valueNamed("x");
  builder.addInput(x);
  builder.addOutput(builder.valueNamed("y"));
  builder.addNode({.op = "FixNeuron",
                   .domain = "ai.onnx.contrib",
                   .inputs = {x, builder.addConstant("scale", Tensor::scalar(0.5F)),
                              builder.addConstant("zero", Tensor::scalar<std::int8_t>(1))},
                   .outputs = {builder.valueNamed("y")},
                   .attributes = {{"bit_width", bits}, {"pos", std::string("7")}}});
  return std::make_shared<const Model>(Model{.graph = builder.finish()});
}

TEST(OnnxLowering, FixNeuronRoundsTiesToEvenWithinItsWidthAndIgnoresItsPosition) {
  const auto plan = lowerModel(*fixNeuronOf("4"));
  const Tensors result =
      runPlan(*plan, {Tensor::list<float>({1.25, -1.25, 0.75, 9, -9})}, slotsOf(plan->graph().outputs));
  EXPECT_TRUE(test::isClose(result[0], Tensor::list<float>({1, -1, 1, 3, -4.5}), 0));
  EXPECT_EQ(lowerModel(*fixNeuronOf("four"))->refusals().size(), 1);
}

TEST(OnnxLowering, SaysWhyANodeIsTurnedDown) {
  EXPECT_EQ(refusalOf(Sketch().node("Relu", "", {"x"}, {"y"})), "");
  EXPECT_EQ(refusalOf(Sketch().node("StringSplit", "", {"x"}, {"y"})), "this operator is not supported");
  EXPECT_EQ(refusalOf(Sketch().node("Gelu", "", {"x"}, {"y"})),
            "this operator is supported from opset 20 on, but the model has opset 17");
  EXPECT_EQ(refusalOf(Sketch().node("Relu", "", {"x"}, {"y"}, {{"leak", 0.1}})),
            "attribute 'leak' is not supported");
  EXPECT_EQ(refusalOf(Sketch().node("Pad", "", {"x", "pads"}, {"y"}, {{"mode", std::string("mirror")}})),
            "'mirror' is not supported for attribute 'mode'");
  EXPECT_EQ(refusalOf(Sketch().node("SequenceConstruct", "", {"x"}, {"y"})),
            "a sequence is supported only where it is taken apart in the same graph");
}

/// A loop body that only hands its condition on, after running `work` if there is any.
std::shared_ptr<const Graph> bodyWith(const std::string& work,
                                      const std::shared_ptr<const Graph>& inner = {}) {
  GraphBuilder builder;
  builder.addInput(builder.valueNamed("trip"));
  const ValueId condition = builder.valueNamed("condition");
  const ValueId state = builder.valueNamed("state");
  for (const ValueId input : {condition, state}) builder.addInput(input);
  const ValueId next = builder.valueNamed("next");
  for (const ValueId output : {condition, next}) builder.addOutput(output);
  Node node{.op = work, .inputs = {state}, .outputs = {next}};
  if (inner) {
    node.inputs = {builder.addConstant("trips", Tensor::scalar<std::int64_t>(1'000'000)), kNone, state};
    node.attributes["body"] = inner;
  }
  builder.addNode(node);
  return builder.finish();
}

void runLoop(const std::shared_ptr<const Graph>& body, std::int64_t trips) {
  GraphBuilder builder;
  const ValueId y = builder.valueNamed("y");
  builder.addOutput(y);
  builder.addNode({.op = "Loop",
                   .inputs = {builder.addConstant("trips", Tensor::scalar(trips)), kNone,
                              builder.addConstant("x", Tensor::scalar(1.0F))},
                   .outputs = {y},
                   .attributes = {{"body", body}}});
  runPlan(*lowerModel({.opsets = {{"", 17}}, .graph = builder.finish()}), {}, {y});
}

TEST(OnnxLowering, StopsLoopsAtTheLimitAndCountsNestedOnesTogether) {
  EXPECT_NO_THROW(runLoop(bodyWith("Neg"), 10));
  EXPECT_TRUE(test::failsWith([] { runLoop(bodyWith("Neg"), 1'000'001); }, "limit of 1000000 trips"));
  EXPECT_TRUE(
      test::failsWith([] { runLoop(bodyWith("Loop", bodyWith("Neg")), 2); }, "limit of 1000000 trips"));
}

TEST(OnnxLowering, NamesTheUnsupportedNodeInsideASubgraph) {
  EXPECT_TRUE(test::failsWith([] { runLoop(bodyWith("StringSplit"), 1); },
                              "node 'y' (Loop): node 'next' (StringSplit): this operator is not supported"));
}

}  // namespace
}  // namespace ql
