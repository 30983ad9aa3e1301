#include "core/formats/samples/label_file.h"

#include <QRegularExpression>
#include <QTextStream>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/base/error.h"
#include "core/formats/samples/sample_files.h"

namespace ql {
namespace {

struct Row {
  std::int64_t line = 0;
  QString text;
  QStringList fields;
};

/// NumPy's savetxt writes 3 as 3.000000000000000000e+00.
std::optional<std::int64_t> wholeNumber(const QString& text) {
  bool isNumber = false;
  const double value = text.toDouble(&isNumber);
  if (!isNumber || value != std::floor(value) || std::abs(value) > INT32_MAX) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

QStringList splitFields(const QString& line, QChar separator) {
  QStringList fields{QString()};
  bool quoted = false;
  for (qsizetype at = 0; at < line.size(); ++at) {
    if (line[at] == '"' && !(quoted && line.mid(at + 1, 1) == "\"")) {
      quoted = !quoted;
    } else if (line[at] == separator && !quoted) {
      fields.append(QString());
    } else {
      fields.back() += line[at];
      if (line[at] == '"') ++at;
    }
  }
  for (QString& field : fields) field = field.trimmed();
  if (separator == ' ') fields.removeAll(QString());
  while (fields.size() > 1 && fields.back().isEmpty()) fields.removeLast();
  return fields.isEmpty() ? QStringList{QString()} : fields;
}

std::vector<Row> readRows(const Path& path) {
  static const QRegularExpression lineEnd("\r\n|\r|\n");
  const Bytes bytes = readFile(path);
  const QString text = QTextStream(QByteArrayView(bytes.text()).toByteArray()).readAll();
  std::vector<Row> rows;
  std::int64_t line = 0;
  for (const QString& content : text.split(lineEnd)) {
    ++line;
    const QString trimmed = content.trimmed();
    if (!trimmed.isEmpty() && !trimmed.startsWith('#')) rows.push_back({.line = line, .text = trimmed});
  }
  require(!rows.empty(), "this file holds no labels");
  QChar separator = ' ';
  for (const char candidate : {',', ';', '\t'}) {
    if (std::ranges::all_of(rows, [&](const Row& row) { return row.text.contains(candidate); }))
      separator = candidate;
  }
  for (Row& row : rows) {
    row.fields = splitFields(row.text, separator);
    // File names may have spaces, so only the last one separates.
    if (separator == ' ' && row.fields.size() > 2 && !wholeNumber(row.fields[0])) {
      const QString last = row.fields.takeLast();
      row.fields = {row.fields.join(' '), last};
    }
  }
  return rows;
}

/// Finds a sample by its path, its file name or its stem, as long as that is not ambiguous.
class SampleIndex {
 public:
  explicit SampleIndex(const std::vector<std::string>& names) {
    for (std::int64_t index = 0; index < std::ssize(names); ++index) {
      const std::string& name = names[index];
      for (const std::string& key : {name, name.substr(name.rfind('/') + 1), stemOf(name)}) {
        const auto [entry, isNew] = indices_.emplace(keyOf(QString::fromStdString(key)), index);
        if (!isNew && entry->second != index) entry->second = kAmbiguous;
      }
    }
  }

  std::optional<std::int64_t> find(const QString& name) const {
    for (QString key = keyOf(name); !key.isEmpty(); key = key.section('/', 1)) {
      const auto found = indices_.find(key);
      if (found == indices_.end()) continue;
      return found->second != kAmbiguous ? std::optional(found->second) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::int64_t kAmbiguous = -1;
  static QString keyOf(QString name) {
    return name.replace('\\', '/').normalized(QString::NormalizationForm_C).toCaseFolded();
  }
  std::map<QString, std::int64_t> indices_;
};

/// Each row names a class, by all of its text or, as in ImageNet's list, by its first word.
Ints labelsFromClassList(const std::vector<Row>& rows, const std::vector<std::string>& sampleNames) {
  std::map<std::string, std::int64_t> classes;
  for (std::size_t index = 0; index < rows.size(); ++index)
    classes.emplace(rows[index].text.toStdString(), index);
  for (std::size_t index = 0; index < rows.size(); ++index)
    classes.emplace(rows[index].text.simplified().section(' ', 0, 0).toStdString(), index);
  Ints labels;
  for (const std::string& name : sampleNames) {
    const auto found = classes.find(classFolderOf(name));
    if (found == classes.end()) return {};
    labels.push_back(found->second);
  }
  return labels;
}

/// The column that a heading calls the label, or -1.
qsizetype labelColumnOf(const Row& heading) {
  static const QRegularExpression title("^(label|class|target|category)(s|[_ ]?(id|idx|index))?$",
                                        QRegularExpression::CaseInsensitiveOption);
  return heading.fields.indexOf(title);
}

}  // namespace

std::string classFolderOf(const std::string& sampleName) {
  const std::size_t slash = sampleName.find('/');
  return slash == std::string::npos ? std::string() : sampleName.substr(0, slash);
}

Ints numberClasses(const std::vector<std::string>& classes, std::int64_t classCount) {
  Ints labels;
  for (const std::string& name : classes) {
    if (const auto number = wholeNumber(QString::fromStdString(name))) labels.push_back(*number);
  }
  if (labels.size() == classes.size()) return labels;
  std::map<std::string, std::int64_t> numbers;
  for (const std::string& name : classes) numbers[name];
  if (std::ssize(numbers) != classCount) return {};
  std::int64_t next = 0;
  for (auto& entry : numbers) entry.second = next++;
  labels.clear();
  for (const std::string& name : classes) labels.push_back(numbers[name]);
  return labels;
}

Ints readLabelFile(const Path& path, const std::vector<std::string>& sampleNames, std::int64_t classCount) {
  std::vector<Row> rows = readRows(path);
  const auto isNumber = [](const QString& field) { return wholeNumber(field).has_value(); };
  if (rows.size() == 1 && rows[0].fields.size() == sampleNames.size() &&
      std::ranges::all_of(rows[0].fields, isNumber)) {
    const Row all = rows[0];
    rows.clear();
    for (const QString& field : all.fields) rows.push_back({all.line, field, {field}});
  }
  if (!isNumber(rows.back().fields.front()) && !isNumber(rows.back().fields.back())) {
    if (Ints labels = labelsFromClassList(rows, sampleNames); !labels.empty()) return labels;
  }

  const qsizetype titled = labelColumnOf(rows[0]);
  const qsizetype columns = rows.back().fields.size();
  const qsizetype labelColumn = titled >= 0 ? titled : columns - 1;
  if (titled >= 0 || (!isNumber(rows[0].fields.back()) && isNumber(rows.back().fields.back())))
    rows.erase(rows.begin());
  require(!rows.empty(), "this file holds no labels");
  std::vector<std::string> classes;
  const bool numbered = isNumber(rows[0].fields.value(labelColumn));
  for (const Row& row : rows) {
    require(row.fields.size() == columns && labelColumn < columns,
            "line {} has {} columns, but line {} has {}", row.line, row.fields.size(), rows.back().line,
            columns);
    const QString& field = row.fields[labelColumn];
    require(!numbered || isNumber(field), "line {}: '{}' is not the number of a class", row.line,
            field.left(80).toStdString());
    classes.push_back(field.toStdString());
  }
  // A bare list of names is more likely the model's classes than one class for each sample.
  Ints numbers = numbered || columns > 1 ? numberClasses(classes, classCount) : Ints{};
  require(!numbers.empty(),
          "the classes are given by name, and their numbers cannot be told. Give each class as its number, "
          "or list all of the model's classes in order, with the samples in folders named after them");
  if (columns == 1) return numbers;

  const SampleIndex samples(sampleNames);
  Ints labels(sampleNames.size(), -1);
  bool foundAny = false;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    // A table may start with a row number, so the name is looked for from the right.
    std::optional<std::int64_t> sample;
    for (qsizetype column = columns - 1; column >= 0 && !sample; --column) {
      if (column != labelColumn) sample = samples.find(rows[index].fields[column]);
    }
    if (!sample) continue;
    require(labels[*sample] < 0 || labels[*sample] == numbers[index], "line {} gives '{}' a second class",
            rows[index].line, sampleNames[*sample]);
    labels[*sample] = numbers[index];
    foundAny = true;
  }
  require(foundAny, "no line names one of the samples. Line {} is '{}', and the first sample is '{}'",
          rows[0].line, rows[0].text.left(80).toStdString(), sampleNames[0]);
  return labels;
}

}  // namespace ql
