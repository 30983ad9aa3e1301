#pragma once

#include <QStringList>

#include <optional>
#include <vector>

#include "core/base/files.h"

namespace ql {

constexpr std::int64_t kMostTableColumns = 10'000;

struct TextRow {
  std::int64_t line = 0;  ///< In JSON, the entry's number.
  QString text;
  QStringList fields;  ///< Without the empty ones at the end.
};

/// The rows of a file that hold something. Titles and headings are among them.
using TextTable = std::vector<TextRow>;

/// From text with commas, semicolons, tabs or spaces between its fields, or from JSON. Messages name the
/// line, but not the file.
TextTable readTextTable(const Path& path);

/// 3, 3.0 and 3,0; and 3.000000000000000000e+00, as NumPy's savetxt writes it.
std::optional<std::int64_t> wholeNumberIn(const QString& field);
inline bool isWholeNumber(const QString& field) { return wholeNumberIn(field).has_value(); }
bool looksLikeFileName(const QString& field);

/// The number of fields that most rows have.
qsizetype usualWidthOf(const TextTable& table);

}  // namespace ql
