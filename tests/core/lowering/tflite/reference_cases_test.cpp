#include <QByteArray>
#include <fstream>
#include <set>

#include "core/base/native_path.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/array_file.h"
#include "core/lowering/tflite/lower_tflite.h"
#include "core/runtime/execution.h"
#include "tests/support/support.h"

/// Replays what tools/fixtures/record_tflite_cases.py recorded. Each case is a model of one operator, named
/// "OPERATOR kind seed", with its inputs and the interpreter's results as further constants.
namespace ql {
namespace {

const std::vector<std::shared_ptr<const Model>>& cases() {
  static const auto all = [] {
    const QByteArray chosen = qgetenv("QUANTLENS_TFLITE_CASES");
    const auto arrays =
        readNpz(chosen.isEmpty() ? test::sourcePath("tests/core/lowering/tflite/reference_cases.npz")
                                 : chosen.toStdString());
    const test::Scratch scratch;
    const char* next = reinterpret_cast<const char*>(arrays.at(0).tensor.bytes());
    std::vector<std::shared_ptr<const Model>> models;
    for (const std::int64_t length : arrays.at(1).tensor.toInts()) {
      const Path path = scratch.path("case.tflite");
      // Overwriting in place makes the file system wait for the disk.
      std::filesystem::remove(nativePathOf(path));
      std::ofstream(path, std::ios::binary).write(next, length);
      models.push_back(readModel(path));
      next += length;
    }
    return models;
  }();
  return all;
}

Tensor recorded(const Graph& graph, const std::string& name) {
  const ValueId id = graph.findValue(name);
  return id != kNone ? graph.values[id].constant : Tensor();
}

testing::AssertionResult agrees(const Tensor& actual, const Tensor& expected, double steps) {
  if (actual.type() != expected.type())
    return testing::AssertionFailure() << "the type is " << nameOf(actual.type());
  if (isFloat(expected.type()) || actual.shape() != expected.shape())
    return test::isClose(actual, expected, 2e-5);
  for (std::int64_t index = 0; index < actual.size(); ++index) {
    if (std::abs(actual.at(index) - expected.at(index)) > steps)
      return testing::AssertionFailure()
             << "element " << index << " is " << actual.at(index) << ", not " << expected.at(index);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult replays(const Model& model, Form form, double steps) {
  const Graph& graph = *model.graph;
  try {
    const auto plan = lowerTfLite(model);
    const Program program(*plan, form, slotsOf(graph.outputs));
    Execution execution(program);
    for (const ValueId input : graph.inputs)
      execution.feed(input, recorded(graph, "given " + graph.values[input].name));
    for (const ValueId output : graph.outputs) {
      auto result =
          agrees(execution.take(output), recorded(graph, "expected " + graph.values[output].name), steps);
      if (!result) return result;
    }
  } catch (const Error& error) {
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionSuccess();
}

TEST(TfLiteReference, IntegerResultsAreEqualBitForBit) {
  for (const auto& model : cases()) EXPECT_TRUE(replays(*model, Form::Written, 0)) << model->producer;
}

TEST(TfLiteReference, TheCanonicalFormStaysWithinRounding) {
  for (const auto& model : cases()) {
    // Without a slack, the integer kernel is too coarse to compare, but the steps must still run.
    const Tensor slack = recorded(*model->graph, "slack");
    EXPECT_TRUE(replays(*model, Form::Canonical, slack ? slack.item() : UINT16_MAX)) << model->producer;
  }
}

TEST(TfLiteReference, EverySupportedOperatorHasCases) {
  // A variable takes several operators, and the reference kernels lack the rotation: see
  // read_tflite_test.cpp.
  std::set<std::string> covered{"ASSIGN_VARIABLE", "CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE",
                                "aeq.hadamard_rotation"};
  for (const auto& model : cases()) covered.insert(model->graph->nodes.at(NodeId(0)).op);
  EXPECT_EQ(std::vector(covered.begin(), covered.end()), tfLiteOperators());
}

}  // namespace
}  // namespace ql
