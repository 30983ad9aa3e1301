#pragma once

#include "core/graph/graph.h"

namespace ql {

/// `otherwise` also stands for an attribute of another type.
template <class T>
T attributeOr(const Node& node, const std::string& name, const T& otherwise) {
  const auto found = node.attributes.find(name);
  const T* value = found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  return value != nullptr ? *value : otherwise;
}

}  // namespace ql
