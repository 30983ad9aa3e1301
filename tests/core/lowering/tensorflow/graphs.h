#pragma once

#include <fmt/ranges.h>

#include "core/formats/read_model.h"
#include "core/lowering/lower_model.h"
#include "core/runtime/execution.h"
#include "tests/support/support.h"

/// Small graphs in TensorFlow's text form.
namespace ql::test {

inline Path fixture(const std::string& name) { return sourcePath("tests/fixtures/tensorflow/" + name); }

inline std::string attr(const std::string& key, const std::string& value) {
  return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", key, value);
}

inline std::string intsAttr(const std::string& key, const Ints& values) {
  return attr(key, fmt::format("list {{ i: {} }}", values));
}

inline std::string floatsAttr(const std::string& key, const Shape& shape, const std::vector<float>& values) {
  std::string dims;
  for (const std::int64_t length : shape) dims += fmt::format("dim {{ size: {} }} ", length);
  return attr(key,
              fmt::format("tensor {{ dtype: DT_FLOAT tensor_shape {{ {} }} float_val: {} }}", dims, values));
}

inline std::string node(const std::string& name, const std::string& op,
                        const std::vector<std::string>& inputs, const std::string& attributes = {}) {
  return fmt::format("node {{ name: '{}' op: '{}' input: {} {} }}\n", name, op, inputs, attributes);
}

inline std::string placeholder(const std::string& name, const std::string& attributes = {}) {
  return node(name, "Placeholder", {}, attr("dtype", "type: DT_FLOAT") + attributes);
}

inline std::shared_ptr<const Model> modelOf(const std::string& text) {
  const Scratch scratch;
  return readModel(scratch.write("graph.pbtxt", text));
}

inline Tensor runIn(Form form, const Plan& plan, const Tensor& input, const std::string& name) {
  const ValueId wanted = plan.graph().findValue(name);
  require(wanted != kNone, "there is no tensor '{}'", name);
  const Program program(plan, form, {wanted});
  Execution execution(program);
  execution.feedInputs({input});
  return execution.take(wanted);
}

inline Tensor run(const std::string& text, const Tensor& input) {
  return runIn(Form::Written, *lowerModel(*modelOf(text)), input, "y");
}

}  // namespace ql::test
