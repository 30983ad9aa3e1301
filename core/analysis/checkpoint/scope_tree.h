#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"

namespace ql {

/// A check's problems as a tree: by harm and problem, then by scope. Node 0 is the root.
struct ScopeTree {
  struct Node {
    std::string label;
    int parent = -1;
    int row = 0;  ///< Among its parent's children.
    std::vector<int> children;
    int problem = -1;  ///< The first one in or below it, in CheckpointCheck::problems.
    bool isVariable = false;
    std::int64_t variables = 0;
    std::int64_t paired = 0;  ///< By a rename.
  };
  std::vector<Node> nodes{1};
};

/// Of the problems whose name holds `filter`, in any letter case. With `afterRenames`, of those that remain
/// then.
ScopeTree buildScopeTree(const CheckpointCheck& check, const std::string& filter, bool afterRenames);

}  // namespace ql
