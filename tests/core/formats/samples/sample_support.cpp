#include "tests/core/formats/samples/sample_support.h"

#include <numeric>

#include "core/base/native_path.h"
#include "core/tensor/convert.h"

namespace ql::test {
namespace {

testing::AssertionResult says(const Samples& samples, const std::string& words, bool asWarning) {
  std::string all;
  for (const InputNotice& notice : samples.notices()) {
    if (notice.warns == asWarning && notice.text.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    all += (notice.warns ? "warning: " : "note: ") + notice.text + '\n';
  }
  return testing::AssertionFailure() << all;
}

}  // namespace

Model modelTaking(const std::vector<InputSpec>& inputs, const std::function<void(GraphBuilder&)>& extend) {
  GraphBuilder builder;
  for (const InputSpec& input : inputs) {
    const ValueId id = builder.valueNamed(input.name);
    builder.value(id).type = input.type;
    builder.value(id).shape = input.shape;
    builder.addInput(id);
  }
  builder.addOutput(builder.addConstant("scores", Tensor::zeros(DType::Float32, {1, 3})));
  if (extend) extend(builder);
  return {.path = "model.onnx", .graph = builder.finish()};
}

Model modelOfBatch(std::int64_t batch, Shape row, DType type) {
  GraphBuilder builder;
  const ValueId input = builder.valueNamed("x");
  row.insert(row.begin(), batch);
  builder.value(input).type = type;
  builder.value(input).shape = declaredShapeOf(row);
  builder.addInput(input);
  builder.addOutput(builder.addConstant("scores", Tensor::zeros(DType::Float32, {batch, 3})));
  return {.path = "model.onnx", .graph = builder.finish()};
}

Ints labelsOf(const Samples& samples) {
  Ints labels;
  for (std::int64_t index = 0; index < samples.size(); ++index) {
    for (const SampleRow& row : samples.rowsOf(index)) labels.push_back(row.label.value_or(-1));
  }
  return labels;
}

testing::AssertionResult warns(const Samples& samples, const std::string& words) {
  return says(samples, words, true);
}
testing::AssertionResult notes(const Samples& samples, const std::string& words) {
  return says(samples, words, false);
}

Tensor counting(const Shape& shape, DType type) {
  Ints values(elementCount(shape));
  std::iota(values.begin(), values.end(), 0);
  return cast(Tensor::of(shape, values), type);
}

Path fixture(const std::string& name) { return sourcePath("tests/fixtures/samples/" + name); }

Path writeFile(const Scratch& scratch, const std::string& name, std::string_view content) {
  std::filesystem::create_directories(nativePathOf(folderOf(scratch.path(name))));
  return scratch.write(name, content);
}

}  // namespace ql::test
