#pragma once

#include "core/analysis/comparison.h"

namespace ql {

/// The results that one report tells of. Each writer gives a section to each part that is present.
struct Report {
  ModelPtr model;  ///< A model that is described alone; a comparison brings its own two.
  std::shared_ptr<const Comparison> comparison;
  std::string command;  ///< The command line that reproduces it.
  Path inputs;          ///< Of the comparison, where they came from a file.
};

std::string toJson(const Report& report);
/// The report's main table.
std::string toCsv(const Report& report);
/// A short answer for a terminal.
std::string toText(const Report& report);
/// One self-contained page.
std::string toHtml(const Report& report);

}  // namespace ql
