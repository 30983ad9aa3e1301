#include "core/formats/read_model.h"
#include "core/formats/samples/array_file.h"
#include "core/lowering/lower_model.h"
#include "core/runtime/execution.h"
#include "tests/support/support.h"

namespace ql {
namespace {

/// Replays what tools/fixtures/make_onnx_fixtures.py recorded from ONNX Runtime, and what
/// make_vendor_fixtures.py worked out for the operators that it lacks.
class OnnxRuntimeReplay : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const Path stem = test::sourcePath(std::string("tests/fixtures/onnx/") + GetParam());
    model_ = readModel(stem + ".onnx");
    plan_ = lowerModel(*model_);
    for (const auto& [name, tensor] : readNpz(stem + ".npz")) recorded_[name] = tensor;
    for (const Refusal& refusal : plan_->refusals()) FAIL() << NodeFailure(plan_->graph(), refusal).what();
    ASSERT_FALSE(plan_->graph().outputs.empty());
  }

  /// `spareCodes` is added to the tolerance of integer results.
  void expectAgreement(Form form, double spareCodes) {
    const Graph& graph = plan_->graph();
    const Program program(*plan_, form, slotsOf(graph.outputs));
    Execution execution(program);
    for (const ValueId input : graph.inputs) execution.feed(input, recorded_.at(graph.values[input].name));
    for (const ValueId output : graph.outputs) {
      const std::string& name = graph.values[output].name;
      const double tolerance = std::stod(model_->metadata.at(name));
      const Tensor actual = execution.take(output);
      const Tensor& expected = recorded_.at(name);
      ASSERT_EQ(actual.type(), expected.type()) << name;
      ASSERT_EQ(actual.shape(), expected.shape()) << name;
      if (isFloat(expected.type())) {
        EXPECT_TRUE(test::isClose(actual, expected, tolerance)) << name;
        continue;
      }
      const double allowed = std::max(tolerance, infoOf(expected.type()).bits == 8 ? spareCodes : 0);
      for (std::int64_t i = 0; i < actual.size(); ++i)
        ASSERT_NEAR(actual.at(i), expected.at(i), allowed) << name;
    }
  }

  std::shared_ptr<const Model> model_;
  std::shared_ptr<const Plan> plan_;
  std::map<std::string, Tensor> recorded_;
};

TEST_P(OnnxRuntimeReplay, AgreesAsWritten) { expectAgreement(Form::Written, 0); }
TEST_P(OnnxRuntimeReplay, AgreesInCanonicalFormToOneCode) { expectAgreement(Form::Canonical, 1); }

INSTANTIATE_TEST_SUITE_P(Fixtures, OnnxRuntimeReplay,
                         testing::Values("opset_7", "opset_10", "layers", "recurrent", "control_flow",
                                         "functions", "linear_family", "products", "dynamic_chains",
                                         "blocked", "fused_layers", "attention", "grouped_attention",
                                         "gpu_fusions", "ordered", "unusual_forms", "qonnx", "quark",
                                         "tensorrt"),
                         [](const auto& fixture) { return std::string(fixture.param); });

}  // namespace
}  // namespace ql
