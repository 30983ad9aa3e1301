#pragma once

#include "core/report/report.h"

/// Each part of a report adds its paragraphs to the terminal's answer, from a file of its own.
namespace ql {

std::string textOf(const OpenModel& model);
std::string textOf(const Comparison& comparison);
std::string textOf(const Coverage& coverage);
std::string namesAndQuantizersText(const ModelPtr& model);
std::string textOf(const std::vector<Finding>& findings);

/// A heading and rows under it, in aligned columns; the last column is not padded. Nothing for no rows.
std::string textTable(const std::string& heading, const std::vector<std::vector<std::string>>& rows,
                      std::size_t mostRows = 10);

}  // namespace ql
