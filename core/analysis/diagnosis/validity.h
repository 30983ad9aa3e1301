#pragma once

#include "core/analysis/model/open_model.h"

namespace ql {

/// A node that breaks a rule of its format, so that its runtime refuses the file.
struct Breach {
  NodeId node;
  std::string rule;  ///< The same for all nodes that break it.
  std::string found;
  std::string advice;
};

std::vector<Breach> findBreaches(const OpenModel& model);

/// One for each rule that is broken.
std::vector<Finding> invalidFindings(const OpenModel& model);

}  // namespace ql
