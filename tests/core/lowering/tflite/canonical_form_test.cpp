#include "core/graph/graph_builder.h"
#include "core/lowering/tflite/lower_tflite.h"
#include "core/runtime/execution.h"
#include "tests/support/support.h"

/// The steps that matching and diagnosis rely on, and the models that are turned down.
namespace ql {
namespace {

using Strings = std::vector<std::string>;

class TfLiteLowering : public testing::Test {
 protected:
  /// A scale of 0 stands for none.
  ValueId tensor(DType type, const Shape& shape, float scale = 0, std::int32_t zero = 0) {
    const ValueId id = builder_.valueNamed(std::to_string(count_++));
    Value& value = builder_.value(id);
    value.type = type;
    value.shape = declaredShapeOf(shape);
    if (scale != 0)
      value.quantization = Quantization{Grid::of(type), Tensor::scalar(scale), Tensor::scalar(zero)};
    return id;
  }
  ValueId constant(const Tensor& values, float scale = 0) {
    const ValueId id = tensor(values.type(), values.shape(), scale);
    builder_.value(id).constant = values;
    return id;
  }

  /// A graph of this one node. Its first input is the graph's.
  std::shared_ptr<const Plan> lower(Node node) {
    builder_.addInput(node.inputs[0]);
    builder_.addOutput(node.outputs[0]);
    builder_.addNode(std::move(node));
    return lowerTfLite({.graph = builder_.finish()});
  }
  std::string refusalOf(Node node) { return lower(std::move(node))->refusals().at(0).reason; }

  static Strings opsOf(const Plan& plan, Form form) {
    Strings ops;
    for (const Step& step : plan.steps()) {
      if (step.form == form || step.form == Form::Both) ops.push_back(step.meaning.op);
    }
    return ops;
  }

 private:
  GraphBuilder builder_;
  int count_ = 0;
};

TEST_F(TfLiteLowering, AnIntegerLayerIsFloatStepsBetweenQuantizers) {
  const auto plan = lower(
      {.op = "FULLY_CONNECTED",
       .inputs = {tensor(DType::Int8, {1, 2}, 0.5), constant(Tensor::filled(DType::Int8, {1, 2}, 4), 0.25),
                  constant(Tensor::list<std::int32_t>({8}))},
       .outputs = {tensor(DType::Int8, {1, 1}, 0.5, -128)},
       .attributes = {{"fused_activation_function", "RELU6"}}});
  EXPECT_EQ(opsOf(*plan, Form::Canonical), (Strings{"DequantizeLinear", "DequantizeLinear",
                                                    "DequantizeLinear", "MatMul", "Clip", "QuantizeLinear"}));
  EXPECT_EQ(plan->constant(plan->step(StepId(3)).inputs[2]).item(), 1)
      << "a bias without a scale has the input's times the weights'";
  EXPECT_EQ(
      runPlan(*plan, {Tensor::of<std::int8_t>({1, 2}, {2, 4})}, slotsOf(plan->graph().outputs))[0].item(),
      -120);
}

TEST_F(TfLiteLowering, AStatedBiasScaleIsShownButNotUsed) {
  const auto plan = lower(
      {.op = "FULLY_CONNECTED",
       .inputs = {tensor(DType::Int8, {1, 2}, 0.5), constant(Tensor::filled(DType::Int8, {1, 2}, 4), 0.25),
                  constant(Tensor::list<std::int32_t>({8}), 4)},
       .outputs = {tensor(DType::Int8, {1, 1}, 0.5)}});
  EXPECT_EQ(plan->constant(plan->step(StepId(2)).inputs[1]).item(), 4);
  EXPECT_EQ(plan->constant(plan->step(StepId(3)).inputs[2]).item(), 1);
}

TEST_F(TfLiteLowering, ADynamicRangeLayerRoundsItsInputInside) {
  const auto plan = lower(
      {.op = "FULLY_CONNECTED",
       .inputs = {tensor(DType::Float32, {1, 3}), constant(Tensor::of<std::int8_t>({1, 3}, {0, 1, 0}), 1)},
       .outputs = {tensor(DType::Float32, {1, 1})},
       .attributes = {{"asymmetric_quantize_inputs", std::int64_t{1}}}});
  ASSERT_EQ(opsOf(*plan, Form::Canonical),
            (Strings{"DequantizeLinear", "DynamicQuantizeLinear", "FakeQuantize", "MatMul"}));
  const Step& product = plan->steps().back();
  EXPECT_TRUE(plan->step(plan->producerOf(product.inputs[0], Form::Canonical)).meaning.insideOperator);
  const Tensor result =
      runPlan(*plan, {Tensor::of<float>({1, 3}, {0, 100.4F, 255})}, slotsOf(plan->graph().outputs))[0];
  EXPECT_EQ(result.item(), 100);
}

TEST_F(TfLiteLowering, AMoveTakesRealCodesAndShowsTheScalesOfTheGraphsEnds) {
  const auto plan = lower(
      {.op = "PAD",
       .inputs = {tensor(DType::UInt8, {1}, 0.5, 7), constant(Tensor::of<std::int32_t>({1, 2}, {1, 0}))},
       .outputs = {tensor(DType::UInt8, {2}, 0.5, 7)}});
  EXPECT_EQ(opsOf(*plan, Form::Written), Strings{"Pad"});
  EXPECT_EQ(opsOf(*plan, Form::Canonical), (Strings{"Pad", "DequantizeLinear", "DequantizeLinear"}));
  EXPECT_TRUE(test::isClose(runPlan(*plan, {Tensor::list<float>({300.5})}, slotsOf(plan->graph().outputs))[0],
                            Tensor::list<float>({7, 300.5})));
}

TEST_F(TfLiteLowering, RefusesCodesWithoutAScale) {
  EXPECT_EQ(
      refusalOf({.op = "TANH", .inputs = {tensor(DType::Int8, {1})}, .outputs = {tensor(DType::Int8, {1})}}),
      "tensor '0' is of type int8, but has no scale");
}

TEST_F(TfLiteLowering, RefusesAScaleThatIsNoNumber) {
  EXPECT_EQ(refusalOf({.op = "RELU",
                       .inputs = {tensor(DType::Int8, {1}, 1)},
                       .outputs = {tensor(DType::Int8, {1}, NAN)}}),
            "tensor '1': a scale of nan is not a positive number");
}

TEST_F(TfLiteLowering, RefusesMixedTypes) {
  EXPECT_EQ(refusalOf({.op = "ADD",
                       .inputs = {tensor(DType::Int8, {1}, 1), constant(Tensor::scalar(1.0F))},
                       .outputs = {tensor(DType::Int8, {1}, 1)}}),
            "quantized and unquantized inputs are mixed");
}

TEST_F(TfLiteLowering, RefusesAnOutputThatTheKernelCannotGive) {
  EXPECT_EQ(refusalOf({.op = "SOFTMAX",
                       .inputs = {tensor(DType::Int8, {1}, 1)},
                       .outputs = {tensor(DType::Int8, {1}, 0.5)}}),
            "the output must have scale 0.00390625 and zero point -128, but has 0.5 and 0");
}

}  // namespace
}  // namespace ql
