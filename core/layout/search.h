#pragma once

#include "core/layout/drawing.h"

namespace ql::layout {

/// Finds cards by the names of their nodes and tensors, their operators, attributes and quantizers.
/// A fused name holds its parts, so those are found too.
class SearchIndex {
 public:
  explicit SearchIndex(const Drawing& drawing);

  /// The cards that hold every word of `query`, in any letter case. Those called just that come first.
  std::vector<int> find(std::string_view query) const;

 private:
  std::vector<std::string> texts_;  ///< By card: its terms, each between line feeds.
};

}  // namespace ql::layout
