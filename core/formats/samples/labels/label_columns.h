#pragma once

#include "core/formats/samples/labels/class_names.h"
#include "core/formats/samples/labels/row_index.h"

namespace ql {

/// A table without its titles, and what its columns are for.
class LabelColumns {
 public:
  static constexpr qsizetype kNoColumn = -1;

  /// Throws when more than one column could hold the classes.
  LabelColumns(TextTable table, const RowIndex& index, const ModelClasses& classes);

  const TextTable& rows() const { return rows_; }
  /// The one that names the samples or numbers them, or kNoColumn.
  qsizetype key() const { return key_; }
  qsizetype label() const { return label_; }
  qsizetype width() const { return std::max(width_, heading_.size()); }
  /// "'digit'", or "2" where there is no heading.
  std::string titleOf(qsizetype column) const;
  /// True when more than half of its cells that are not empty are whole numbers.
  bool holdsNumbers(qsizetype column) const;
  /// Empty for what programs write in place of a missing value.
  static QString cellOf(const TextRow& row, qsizetype column);

 private:
  void takeHeading(const RowIndex& index);
  void findKey(const RowIndex& index);
  void findLabel(const ModelClasses& classes);
  std::vector<qsizetype> titledAsLabels() const;
  bool countsRows(qsizetype column) const;
  bool couldHoldClasses(qsizetype column, const ModelClasses& classes) const;
  bool sayTheSame(qsizetype first, qsizetype second) const;

  TextTable rows_;
  QStringList heading_;
  qsizetype width_;
  qsizetype key_ = kNoColumn;
  qsizetype label_ = kNoColumn;
};

}  // namespace ql
