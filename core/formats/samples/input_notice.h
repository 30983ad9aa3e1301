#pragma once

#include <string>
#include <vector>

namespace ql {

/// A choice that was made in reading inputs and labels, or a reason to doubt the figures that they give.
struct InputNotice {
  std::string text;
  bool warns = false;
};
using InputNotices = std::vector<InputNotice>;

}  // namespace ql
