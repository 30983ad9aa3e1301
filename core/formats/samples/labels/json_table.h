#pragma once

#include "core/formats/samples/labels/text_table.h"

namespace ql {

bool looksLikeJson(std::string_view text);

/// The rows that the same data would have as CSV: from a list of values, lists or records, from a map, from
/// columns by name, or from a record on each line. Names of fields become a heading.
TextTable tableOfJson(const std::string& text);

}  // namespace ql
