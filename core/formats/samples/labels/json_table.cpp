#include "core/formats/samples/labels/json_table.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "core/base/error.h"

namespace ql {
namespace {

/// Not an ordered one, which would take quadratic time over a map of many files.
using LabelJson = nlohmann::json;

/// One value, or one on each line.
LabelJson parseValues(const std::string& text) {
  std::istringstream stream(text);
  LabelJson values = LabelJson::array();
  try {
    while (!(stream >> std::ws).eof()) stream >> values.emplace_back();
  } catch (const LabelJson::exception&) {
    stream.clear();
    const auto stop =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(stream.tellg()) - 1, 0, std::ssize(text));
    fail("line {} is not valid JSON", std::count(text.begin(), text.begin() + stop, '\n') + 1);
  }
  return std::move(values.size() == 1 ? values[0] : values);
}

QString cellOf(const LabelJson& value) {
  if (value.is_string()) return QString::fromStdString(value.get<std::string>()).trimmed();
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  if (value.is_array() && value.size() == 1 && value[0].is_primitive()) return cellOf(value[0]);
  if (value.is_structured()) return "…";
  return value.is_null() ? QString() : QString::fromStdString(value.dump());
}

class JsonRows {
 public:
  void addHeading(const QStringList& names) { add(names, 0); }
  void addEntry(const QStringList& fields) { add(fields, ++entries_); }
  TextTable table;

 private:
  void add(QStringList fields, std::int64_t number) {
    while (fields.size() > 1 && fields.back().isEmpty()) fields.removeLast();
    table.push_back({.line = number, .text = fields.join(", "), .fields = fields});
  }
  std::int64_t entries_ = 0;
};

QStringList keysOf(const LabelJson& object) {
  QStringList keys;
  for (const auto& item : object.items()) keys << QString::fromStdString(item.key());
  return keys;
}

/// {"file": [...], "label": [...]}
bool holdsColumns(const LabelJson& value) {
  return value.is_object() && value.size() < value.front().size() &&
         std::ranges::all_of(
             value,
             [&](const LabelJson& column) {
               return column.is_array() && column.size() == value.front().size() &&
                      column.front().is_primitive();
             });
}

TextTable tableOfColumns(const LabelJson& columns) {
  JsonRows rows;
  if (columns.size() > 1) rows.addHeading(keysOf(columns));
  for (std::size_t index = 0; index < columns.front().size(); ++index) {
    QStringList fields;
    for (const LabelJson& column : columns) fields << cellOf(column[index]);
    rows.addEntry(fields);
  }
  return std::move(rows.table);
}

TextTable tableOfEntries(const LabelJson& entries) {
  JsonRows rows;
  const QStringList names = entries.front().is_object() ? keysOf(entries.front()) : QStringList();
  require(names.size() <= kMostTableColumns, "there are more columns than the limit of {}",
          kMostTableColumns);
  if (!names.isEmpty()) rows.addHeading(entries.is_object() ? QStringList{"key"} + names : names);
  for (const auto& item : entries.items()) {
    const LabelJson& entry = item.value();
    QStringList fields;
    if (entries.is_object()) fields << QString::fromStdString(item.key());
    if (entry.is_object()) {
      for (const QString& name : names) {
        const auto found = entry.find(name.toStdString());
        fields << (found != entry.end() ? cellOf(*found) : QString());
      }
    } else if (entry.is_array()) {
      for (const LabelJson& value : entry) fields << cellOf(value);
    } else {
      fields << cellOf(entry);
    }
    rows.addEntry(fields.isEmpty() ? QStringList{QString()} : fields);
  }
  return std::move(rows.table);
}

/// What a file with other settings in it, such as a model's config.json, has to say about labels.
const LabelJson* payloadOf(const LabelJson* whole) {
  const LabelJson& document = *whole;
  if (!document.is_object()) return whole;
  for (const char* key : {"id2label", "labels", "annotations", "classes", "names"}) {
    const auto found = document.find(key);
    if (found != document.end() && found->is_structured()) return &*found;
  }
  return document.size() == 1 && document.front().is_structured() ? &document.front() : whole;
}

}  // namespace

bool looksLikeJson(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  return first != std::string_view::npos && (text[first] == '[' || text[first] == '{');
}

TextTable tableOfJson(const std::string& text) {
  const LabelJson document = parseValues(text);
  if (!document.empty() && holdsColumns(document)) return tableOfColumns(document);
  const LabelJson& payload = *payloadOf(&document);
  return payload.empty() ? TextTable() : tableOfEntries(payload);
}

}  // namespace ql
