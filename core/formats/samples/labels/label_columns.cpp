#include "core/formats/samples/labels/label_columns.h"

#include <QRegularExpression>

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ql {
namespace {

/// Without case, spaces and underscores.
QString plainTitle(const QString& title) {
  static const QRegularExpression kFiller(R"([\s_.\-]+)");
  return title.toLower().remove(kFiller);
}

bool isLabelTitle(const QString& title) {
  static const QRegularExpression kTitle(
      "^((true|gt|actual)?(label|class|target|category)(s|es|id|idx|index|number|no|name)?|y|ytrue|gt|truth|"
      "groundtruth)$");
  return kTitle.match(plainTitle(title)).hasMatch();
}

/// Columns that often stand beside the labels, and would pass for them.
bool isOtherTitle(const QString& title) {
  static const QRegularExpression kTitle(
      "^(k?fold|split|usage|subset|width|height|weight|pred.*|confidence|score)$");
  return kTitle.match(plainTitle(title)).hasMatch();
}

bool isIdTitle(const QString& title) {
  static const QRegularExpression kTitle(
      "^(|key|unnamed.*|.*(id|idx|index)|no|nr|n|number|row|sample|image|file.*)$");
  return kTitle.match(plainTitle(title)).hasMatch();
}

bool isAnyNumber(QString field) {
  bool isNumber = false;
  field.replace(',', '.').toDouble(&isNumber);
  return isNumber;
}

}  // namespace

LabelColumns::LabelColumns(TextTable table, const RowIndex& index, const ModelClasses& classes)
    : rows_(std::move(table)), width_(usualWidthOf(rows_)) {
  takeHeading(index);
  require(!rows_.empty(), "this file holds no labels");
  require(width_ <= kMostTableColumns, "there are more columns than the limit of {}", kMostTableColumns);
  if (width_ > 1) findKey(index);
  findLabel(classes);
}

QString LabelColumns::cellOf(const TextRow& row, qsizetype column) {
  static const QStringList kMissing{"NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL", "-", "?"};
  const QString field = row.fields.value(column);
  return kMissing.contains(field) ? QString() : field;
}

std::string LabelColumns::titleOf(qsizetype column) const {
  const QString title = heading_.value(column).simplified().left(80);
  return title.isEmpty() ? std::to_string(column + 1) : "'" + title.toStdString() + "'";
}

bool LabelColumns::holdsNumbers(qsizetype column) const {
  std::int64_t balance = 0;
  for (const TextRow& row : rows_) {
    const QString cell = cellOf(row, column);
    if (!cell.isEmpty()) balance += isWholeNumber(cell) ? 1 : -1;
  }
  return balance > 0;
}

/// What comes before the first row of data is titles, and then perhaps a heading.
void LabelColumns::takeHeading(const RowIndex& index) {
  const auto isData = [&](const TextRow& row) {
    const bool fromPandas = row.fields == QStringList{"", "0"};
    const bool namesFile = std::ranges::any_of(row.fields, [&](const QString& field) {
      return !isAnyNumber(field) && (looksLikeFileName(field) || index.find(field));
    });
    return !fromPandas && row.fields.size() == width_ &&
           (namesFile || std::ranges::any_of(row.fields, isAnyNumber));
  };
  auto heading = std::ranges::find_if(rows_, [&](const TextRow& row) {
    return row.fields.size() >= width_ && std::ranges::any_of(row.fields, isLabelTitle) && !isData(row);
  });
  // A title may have a number in it, so a heading that is known by its words counts even after such a row.
  constexpr std::int64_t kMostTitles = 10;
  const auto data = std::ranges::find_if(rows_, isData);
  const bool repeats =
      heading != rows_.end() && std::ranges::count(rows_, heading->fields, &TextRow::fields) > 1;
  if (heading == rows_.end() || heading - rows_.begin() > kMostTitles ||
      (width_ == 1 && repeats && heading != rows_.begin())) {
    if (data == rows_.end() || data == rows_.begin()) return;
    const auto matching = std::find_if(std::make_reverse_iterator(data), rows_.rend(),
                                       [&](const TextRow& row) { return row.fields.size() >= width_; });
    heading = matching != rows_.rend() ? std::prev(matching.base()) : std::prev(data);
  }
  const QStringList titles = heading->fields;
  if (titles.size() >= width_) heading_ = titles;
  rows_.erase(rows_.begin(), heading + 1);
  std::erase_if(rows_, [&](const TextRow& row) { return row.fields == titles; });
  // A row of units, or a note under the heading.
  while (rows_.size() > 1 && rows_[0].fields.size() == 1 && width_ > 1 && !index.find(rows_[0].fields[0]))
    rows_.erase(rows_.begin());
  for (const TextRow& row : rows_) width_ = std::max(width_, std::min(row.fields.size(), heading_.size()));
}

/// A column of names beats one of numbers, which match by chance where samples are numbered.
void LabelColumns::findKey(const RowIndex& index) {
  const std::vector<qsizetype> labels = titledAsLabels();
  std::pair<bool, std::size_t> best{false, 0};
  bool namesOtherFiles = false;
  for (qsizetype column = 0; column < width_; ++column) {
    throwIfCancelled();
    if (std::ranges::count(labels, column) > 0) continue;
    std::set<std::int64_t> found;
    for (const TextRow& row : rows_) {
      if (const auto sample = index.find(row.fields.value(column))) found.insert(*sample);
    }
    const bool isNumbers = holdsNumbers(column);
    namesOtherFiles =
        namesOtherFiles || (found.empty() && looksLikeFileName(rows_.back().fields.value(column)));
    // Numbers that repeat are classes or features. Those in a later column must be headed as ids.
    const bool mayBeIds =
        heading_.isEmpty() ? column == 0 || width_ == 2 : column == 0 || isIdTitle(heading_.value(column));
    std::set<QString> distinct;
    for (const TextRow& row : rows_) distinct.insert(row.fields.value(column));
    if (isNumbers && (!mayBeIds || 10 * distinct.size() < 9 * rows_.size())) continue;
    if (const std::pair score(!isNumbers, found.size()); !found.empty() && score > best) {
      best = score;
      key_ = column;
    }
  }
  if (namesOtherFiles && !best.first && !index.namesArePositions()) key_ = kNoColumn;
}

std::vector<qsizetype> LabelColumns::titledAsLabels() const {
  std::vector<qsizetype> columns;
  for (qsizetype column = 0; column < std::min(width_, heading_.size()); ++column) {
    if (isLabelTitle(heading_[column])) columns.push_back(column);
  }
  return columns;
}

bool LabelColumns::countsRows(qsizetype column) const {
  const std::optional<std::int64_t> first = wholeNumberIn(rows_[0].fields.value(column));
  if (!heading_.isEmpty() && heading_.value(column).isEmpty() && column == 0) return first.has_value();
  if (!first || rows_.size() < 2 || !(heading_.isEmpty() ? column == 0 : isIdTitle(heading_.value(column))))
    return false;
  std::int64_t next = *first;
  return std::ranges::all_of(
      rows_, [&](const TextRow& row) { return wholeNumberIn(row.fields.value(column)) == next++; });
}

bool LabelColumns::couldHoldClasses(qsizetype column, const ModelClasses& classes) const {
  std::set<QString> distinct;
  for (const TextRow& row : rows_) distinct.insert(cellOf(row, column));
  distinct.erase(QString());
  if (distinct.empty() || isOtherTitle(heading_.value(column)) || countsRows(column)) return false;
  if (holdsNumbers(column)) return true;
  const bool isOther =
      std::ranges::all_of(distinct, isAnyNumber) || std::ranges::all_of(distinct, looksLikeFileName);
  return !isOther && (classes.count == 0 || std::ssize(distinct) <= classes.count);
}

bool LabelColumns::sayTheSame(qsizetype first, qsizetype second) const {
  std::map<QString, QString> forward;
  std::map<QString, QString> backward;
  return std::ranges::all_of(rows_, [&](const TextRow& row) {
    const QString one = cellOf(row, first);
    const QString other = cellOf(row, second);
    if (isWholeNumber(one) && isWholeNumber(other)) return wholeNumberIn(one) == wholeNumberIn(other);
    return forward.emplace(one, other).first->second == other &&
           backward.emplace(other, one).first->second == one;
  });
}

void LabelColumns::findLabel(const ModelClasses& classes) {
  std::vector<qsizetype> columns = titledAsLabels();
  if (columns.empty()) {
    for (qsizetype column = 0; column < width_; ++column) {
      throwIfCancelled();
      if (column != key_) columns.push_back(column);
    }
    if (columns.size() > 1)
      std::erase_if(columns, [&](qsizetype column) { return !couldHoldClasses(column, classes); });
  }
  require(!columns.empty(), "no column looks like classes. Give theirs the heading 'label'");
  // A class's number and its name may stand side by side.
  std::ranges::stable_partition(columns, [&](qsizetype column) { return holdsNumbers(column); });
  label_ = columns[0];
  if (std::all_of(columns.begin() + 1, columns.end(),
                  [&](qsizetype other) { return sayTheSame(label_, other); }))
    return;
  const auto plainest = std::ranges::find_if(
      columns, [&](qsizetype column) { return plainTitle(heading_.value(column)) == "label"; });
  if (plainest != columns.end()) {
    label_ = *plainest;
    return;
  }
  fail("the classes could be in column {} or in column {}. Give theirs the heading 'label'",
       titleOf(columns[0]), titleOf(columns[1]));
}

}  // namespace ql
