#include "core/formats/samples/labels/label_file.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/formats/samples/labels/class_folders.h"
#include "core/formats/samples/labels/label_columns.h"

namespace ql {
namespace {

/// For each row of a table, the sample that it is about.
using SamplesOfRows = std::vector<std::optional<std::int64_t>>;

std::string excerptOf(const QString& text) { return text.simplified().left(80).toStdString(); }

/// All labels on one line, a line for each batch, and one-hot lines become a label a line.
TextTable asOneColumn(const TextTable& table, std::int64_t samples, std::int64_t classCount) {
  TextTable flat;
  TextTable hot;
  for (const TextRow& row : table) {
    Ints numbers;
    for (const QString& field : row.fields) {
      const auto number = wholeNumberIn(field);
      if (!number) return table;
      numbers.push_back(*number);
      flat.push_back({row.line, field, {field}});
    }
    const QString top = QString::number(std::ranges::find(numbers, 1) - numbers.begin());
    if (std::ssize(numbers) == classCount && std::ranges::count(numbers, 1) == 1 &&
        std::ranges::count(numbers, 0) == classCount - 1)
      hot.push_back({row.line, top, {top}});
  }
  if (hot.size() == table.size() && std::ssize(hot) == samples && classCount > 1) return hot;
  return table.size() == 1 || (std::ssize(flat) == samples && usualWidthOf(table) > 2) ? flat : table;
}

/// Nothing unless the table names the class folders that the samples lie in.
std::optional<FoundLabels> labelsFromClassList(const TextTable& table,
                                               const std::vector<std::string>& rowNames) {
  const QStringList folders = classFoldersOf(rowNames);
  const auto hasName = [](const TextRow& row) { return !std::ranges::all_of(row.fields, isWholeNumber); };
  const auto namesFile = [](const TextRow& row) {
    return std::ranges::any_of(row.fields, looksLikeFileName);
  };
  if (folders.isEmpty() || !hasName(table.back()) || namesFile(table.back())) return std::nullopt;
  const ModelClasses listed{.names = ClassNames(table)};
  const auto isListed = [&](const QString& folder) { return folder.isEmpty() || listed.names->find(folder); };
  if (!std::ranges::all_of(folders, isListed)) return std::nullopt;
  return numberClasses(folders, listed);
}

class LabelTable {
 public:
  LabelTable(TextTable table, const std::vector<std::string>& rowNames, const ModelClasses& classes)
      : names_(rowNames), index_(rowNames), classes_(classes), columns_(std::move(table), index_, classes) {}

  FoundLabels read(const std::string& file) {
    const bool isList = columns_.label() == 0 && usualWidthOf(rows()) == 1;
    const SamplesOfRows samples = isList ? SamplesOfRows() : matchRows();
    FoundLabels found = numberClasses(classesOfRows(samples), classes_);
    found.source = isList ? file : tr("the column {} of {}", columns_.titleOf(columns_.label()), file);
    if (isList) {
      requireMoreThanClassList();
      return found;
    }
    found.classes = bySample(found.classes, samples);
    tellOfStrayRows(samples, file, std::ranges::count(found.classes, kNoLabel) > 0);
    found.notices.insert(found.notices.begin(), notices_.begin(), notices_.end());
    return found;
  }

 private:
  const TextTable& rows() const { return columns_.rows(); }

  /// As many names as classes, each of them once, are the model's classes and say nothing of the samples.
  void requireMoreThanClassList() const {
    std::set<QString> distinct;
    for (const TextRow& row : rows()) distinct.insert(row.text);
    require(
        columns_.holdsNumbers(0) || classes_.names || distinct.size() < rows().size(),
        "this lists classes that are given by name, but the samples do not lie in folders of those names. "
        "Give it as the list of classes (--classes), beside each sample's label");
  }

  /// Rows that are about no sample count too: they may hold the classes that the samples lack.
  QStringList classesOfRows(const SamplesOfRows& samples) const {
    const bool numbered = columns_.holdsNumbers(columns_.label());
    const qsizetype width = usualWidthOf(rows());
    QStringList given;
    for (std::size_t at = 0; at < rows().size(); ++at) {
      const TextRow& row = rows()[at];
      const bool isUsed = samples.empty() || samples[at];
      QString cell = LabelColumns::cellOf(row, columns_.label());
      require(!isUsed || row.fields.size() <= columns_.width(), "line {} has {} columns, but most have {}",
              row.line, row.fields.size(), width);
      require(!isUsed || !numbered || cell.isEmpty() || isWholeNumber(cell),
              "line {}: '{}' is not the number of a class", row.line, excerptOf(cell));
      if (!isUsed && (numbered || classes_.names || row.fields.size() != width)) cell.clear();
      given << cell;
    }
    return given;
  }

  SamplesOfRows rowsFoundBy(std::int64_t firstId) const {
    SamplesOfRows samples;
    for (const TextRow& row : rows()) {
      const QString key = row.fields.value(columns_.key());
      const std::optional<std::int64_t> id = wholeNumberIn(key);
      samples.push_back(index_.find(id ? QString::number(*id - firstId) : key));
    }
    return samples;
  }

  SamplesOfRows matchRows() {
    if (columns_.key() == LabelColumns::kNoColumn) return rowsInOrder();
    if (!columns_.holdsNumbers(columns_.key())) return rowsFoundBy(0);
    const auto foundIn = [](const SamplesOfRows& samples) {
      return std::ssize(samples) - std::ranges::count(samples, std::optional<std::int64_t>());
    };
    SamplesOfRows fromZero = rowsFoundBy(0);
    SamplesOfRows fromOne = rowsFoundBy(1);
    const bool hasZero = std::ranges::any_of(
        rows(), [&](const TextRow& row) { return wholeNumberIn(row.fields.value(columns_.key())) == 0; });
    const std::string title = columns_.titleOf(columns_.key());
    if (hasZero || (!index_.namesArePositions() && foundIn(fromZero) >= foundIn(fromOne))) return fromZero;
    if (index_.namesArePositions() && foundIn(fromOne) == std::ssize(names_)) {
      notices_.push_back({tr("The ids in column {} are taken to count the samples from 1.", title)});
      return fromOne;
    }
    fail(
        "the ids in column {} could count from 0 or from 1. Give a row for the first sample, '{}', under "
        "that "
        "name",
        title, names_[0]);
  }

  /// An array's rows have no names that a table could use.
  SamplesOfRows rowsInOrder() {
    require(index_.namesArePositions() && rows().size() == names_.size(),
            "no line names one of the samples. Line {} is '{}', and the first sample is '{}'", rows()[0].line,
            excerptOf(rows()[0].text), names_[0]);
    notices_.push_back({tr("The table's rows are taken to be in the order of the samples.")});
    SamplesOfRows samples;
    for (std::int64_t at = 0; at < std::ssize(names_); ++at) samples.emplace_back(at);
    return samples;
  }

  Ints bySample(const Ints& ofRows, const SamplesOfRows& samples) const {
    Ints labels(names_.size(), kNoLabel);
    for (std::size_t at = 0; at < samples.size(); ++at) {
      if (!samples[at] || ofRows[at] < 0) continue;
      std::int64_t& label = labels[*samples[at]];
      require(label < 0 || label == ofRows[at], "line {} gives '{}' a second class", rows()[at].line,
              names_[*samples[at]]);
      label = ofRows[at];
    }
    return labels;
  }

  /// A table of a whole data set serves for a part of it, and that is no cause for alarm.
  void tellOfStrayRows(const SamplesOfRows& samples, const std::string& file, bool someLackLabels) {
    const std::optional<std::int64_t> none;
    const auto first = std::ranges::find(samples, none);
    if (first == samples.end()) return;
    const TextRow& row = rows()[first - samples.begin()];
    notices_.push_back(
        {.text = tr("{} of the {} rows of {} match no sample, such as line {}: '{}'.",
                    std::ranges::count(samples, none), samples.size(), file, row.line, excerptOf(row.text)),
         .warns = someLackLabels});
  }

  const std::vector<std::string>& names_;
  RowIndex index_;
  const ModelClasses& classes_;
  LabelColumns columns_;
  InputNotices notices_;
};

}  // namespace

FoundLabels readLabelFile(const Path& path, const std::vector<std::string>& rowNames,
                          const ModelClasses& classes) {
  const TextTable table = readTextTable(path);
  require(!table.empty(), "this file holds no labels");
  if (std::optional<FoundLabels> found = labelsFromClassList(table, rowNames)) {
    found->source = tr("their folders and the classes in {}", fileNameOf(path));
    return *std::move(found);
  }
  return LabelTable(asOneColumn(table, std::ssize(rowNames), classes.count), rowNames, classes)
      .read(fileNameOf(path));
}

}  // namespace ql
