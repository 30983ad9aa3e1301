#include "core/analysis/scales/graph_copy.h"

#include <fmt/core.h>

namespace ql {

GraphCopy::GraphCopy(const Graph& original) : original_(original), builder_(original.name) {
  for (const ValueId input : original.inputs) builder_.addInput(value(input));
}

ValueId GraphCopy::value(ValueId original) {
  if (original == kNone) return kNone;
  const Value& source = original_.values[original];
  if (const ValueId known = builder_.findValue(source.name); known != kNone) return known;
  const ValueId id = builder_.valueNamed(source.name);
  builder_.value(id) = source;
  return id;
}

Node GraphCopy::node(const Node& original) {
  Node copy = original;
  for (auto* list : {&copy.inputs, &copy.implicitInputs, &copy.outputs}) {
    for (ValueId& id : *list) id = value(id);
  }
  return copy;
}

std::string GraphCopy::freshName(const std::string& wanted) const {
  std::string name = wanted;
  for (int number = 1; original_.findValue(name) != kNone || builder_.findValue(name) != kNone; ++number)
    name = fmt::format("{}_{}", wanted, number);
  return name;
}

std::shared_ptr<const Graph> GraphCopy::finish() {
  for (const ValueId output : original_.outputs) builder_.addOutput(value(output));
  return builder_.finish();
}

}  // namespace ql
