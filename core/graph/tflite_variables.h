#pragma once

#include "core/graph/graph.h"

namespace ql {

/// The name that the variable of a VAR_HANDLE has in every subgraph.
inline std::string tfLiteVariableOf(const Node& handle) {
  std::string variable;
  for (const auto& [name, attribute] : handle.attributes) {
    if (const auto* text = std::get_if<std::string>(&attribute)) variable += '/' + *text;
  }
  return variable;
}

}  // namespace ql
