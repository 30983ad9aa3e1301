#pragma once

#include <QString>

#include <map>
#include <optional>
#include <vector>

namespace ql {

/// Finds a row by its path, its file name or its stem, as long as that is not ambiguous.
class RowIndex {
 public:
  explicit RowIndex(const std::vector<std::string>& names);

  /// Letter case, the kind of slash, folders in front and a number's leading zeros make no difference.
  std::optional<std::int64_t> find(const QString& name) const;
  /// True when the rows are those of one array, whose names are only their positions.
  bool namesArePositions() const { return namesArePositions_; }

 private:
  std::map<QString, std::optional<std::int64_t>> rows_;
  bool namesArePositions_ = true;
};

}  // namespace ql
