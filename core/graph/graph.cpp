#include "core/graph/graph.h"

#include "core/base/text.h"
#include "core/graph/name_table.h"

namespace ql {
namespace {

constexpr std::size_t kListedElements = 16;

template <class T>
std::string formatList(const std::vector<T>& list) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < list.size() && i < kListedElements; ++i)
    parts.push_back(formatAttribute(list[i]));
  if (list.size() > kListedElements) parts.emplace_back("…");
  return "[" + join(parts, ", ") + "]";
}

struct AttributeFormatter {
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return fmt::format("{:.7g}", value); }
  std::string operator()(const std::string& value) const { return value; }
  std::string operator()(const Tensor& tensor) const {
    if (tensor.size() == 1) return (*this)(tensor.item());
    return fmt::format("{} {}", nameOf(tensor.type()), formatShape(tensor.shape()));
  }
  std::string operator()(const std::shared_ptr<const Graph>& graph) const {
    return tr("graph of {} nodes", graph->nodes.size());
  }
  template <class T>
  std::string operator()(const std::vector<T>& list) const {
    return formatList(list);
  }
};

}  // namespace

const FunctionDetails& Node::inFunctions() const {
  static const FunctionDetails kNoDetails;
  return functionDetails ? *functionDetails : kNoDetails;
}

ValueId Graph::findValue(const std::string& valueName) const {
  return valuesByName.empty() ? kNone : valuesByName[placeOfName(*this, valueName)];
}

const std::string& Graph::labelOf(NodeId node) const {
  const Node& labelled = nodes[node];
  if (!labelled.name.empty()) return labelled.name;
  return labelled.outputs.empty() || labelled.outputs[0] == kNone ? labelled.op
                                                                  : values[labelled.outputs[0]].name;
}

std::string formatShape(const DeclaredShape& shape) {
  if (shape.empty()) return tr("scalar");
  std::vector<std::string> parts;
  for (const auto& [length, name] : shape) {
    if (length >= 0) {
      parts.push_back(std::to_string(length));
    } else {
      parts.push_back(name.empty() ? "?" : name);
    }
  }
  return join(parts, "×");
}

DeclaredShape declaredShapeOf(const Shape& shape) {
  DeclaredShape declared;
  for (const std::int64_t length : shape) declared.push_back({.length = length});
  return declared;
}

std::string formatAttribute(const Attribute& attribute) {
  return std::visit(AttributeFormatter{}, attribute);
}

}  // namespace ql
