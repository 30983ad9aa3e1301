#pragma once

#include <unordered_set>

#include "core/graph/model.h"

namespace ql {

/// A suffix or prefix that a tool put on a name.
struct NameMark {
  std::string text;
  const char* tool = "";
  const char* meaning = "";  ///< Pass it through tr().
};

struct SplitName {
  std::string stem;             ///< The name without its marks.
  std::vector<NameMark> marks;  ///< In the order in which they were added.
  std::string_view tag;         ///< A word for what the outermost telling mark makes of the stem: "scale".
  bool generated = false;       ///< The stem says nothing: "Relu__5", "val_42", "3895".
  bool inserted = false;        ///< The stem is borrowed from a neighbour: a Transpose called "conv__31".
};

/// Takes converters' marks off the names of one model, which must outlive this.
class NameSplitter {
 public:
  explicit NameSplitter(const Model& model);

  /// `op` is that of the node which bears the name, if one does.
  SplitName split(std::string_view name, std::string_view op = {}) const;

 private:
  SplitName splitMarks(std::string_view name, std::string_view op) const;
  void splitClashNumber(SplitName& name) const;

  const Model& model_;
  std::unordered_set<std::string> stems_;
};

/// `name` without the digits at its end.
std::string_view withoutNumber(std::string_view name);

}  // namespace ql
