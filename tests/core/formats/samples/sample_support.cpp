#include "tests/core/formats/samples/sample_support.h"

#include <filesystem>
#include <numeric>

#include "core/tensor/convert.h"

namespace ql::test {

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

Tensor counting(const Shape& shape, DType type) {
  Ints values(elementCount(shape));
  std::iota(values.begin(), values.end(), 0);
  return cast(Tensor::of(shape, values), type);
}

Path fixture(const std::string& name) { return sourcePath("tests/fixtures/samples/" + name); }

Path writeFile(const Scratch& scratch, const std::string& name, std::string_view content) {
  std::filesystem::create_directories(folderOf(scratch.path(name)));
  return scratch.write(name, content);
}

}  // namespace ql::test
