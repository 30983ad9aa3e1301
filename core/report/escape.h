#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Text from a file must stay text wherever it is shown.
namespace ql {

/// Control characters, which could drive a terminal, become U+FFFD. Line feeds stay.
std::string escapeForTerminal(std::string_view text);

/// A text cell, defused with a leading apostrophe if a spreadsheet would take it for a formula.
std::string csvText(std::string_view text);
/// Empty for NaN and infinity.
std::string csvNumber(double number);
/// Joins cells made by the two above.
std::string csvRow(const std::vector<std::string>& cells);

}  // namespace ql
