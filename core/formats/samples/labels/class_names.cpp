#include "core/formats/samples/labels/class_names.h"

#include <algorithm>
#include <set>

#include <QRegularExpression>
#include "core/base/error.h"

namespace ql {
namespace {

QString classKeyOf(QString name) {
  return name.replace('_', ' ').simplified().normalized(QString::NormalizationForm_C).toCaseFolded();
}

/// The column that has another whole number in each row after the first, which may be a heading; or -1.
qsizetype numberColumnOf(const TextTable& list) {
  for (const qsizetype column : {qsizetype{0}, usualWidthOf(list) - 1}) {
    std::set<std::int64_t> numbers;
    const auto numbered = [&](const TextRow& row) {
      QString field = row.fields.value(column);
      const auto number = wholeNumberIn(field.endsWith(':') ? field.chopped(1) : field);
      return row.fields.size() > 1 && number >= 0 && numbers.insert(*number).second;
    };
    if (list.size() > 1 && std::all_of(list.begin() + 1, list.end(), numbered)) return column;
  }
  return -1;
}

/// "n01440764 tench, Tinca tinca" gives "tench".
std::string titleIn(QString row) {
  static const QRegularExpression kWordNetCode(R"(^n\d{8}[\s,;]+)");
  return row.remove(kWordNetCode).section(',', 0, 0).remove('"').trimmed().toStdString();
}

FoundLabels numberAlphabetically(const QStringList& given, std::int64_t classCount) {
  std::map<std::string, std::int64_t> numbers;
  for (const QString& name : given) numbers[name.toStdString()];
  numbers.erase("");
  require(
      std::ssize(numbers) == classCount,
      "the classes are given by name, and their numbers cannot be told. Give each class as its number, or "
      "give a list of all the model's classes in order (--classes)");
  std::int64_t next = 0;
  for (auto& entry : numbers) entry.second = next++;
  FoundLabels labels{.notices = {{tr("The classes are numbered in alphabetical order, from '{}' to '{}'. For "
                                     "another order, give a list of the model's classes.",
                                     numbers.begin()->first, numbers.rbegin()->first)}}};
  for (const auto& [name, number] : numbers) labels.names[number] = name;
  for (const QString& name : given)
    labels.classes.push_back(name.isEmpty() ? kNoLabel : numbers[name.toStdString()]);
  return labels;
}

}  // namespace

ClassNames::ClassNames(const TextTable& list) {
  const qsizetype numberColumn = numberColumnOf(list);
  // A whole name comes before a part of one: "crane" is not the "crane bird".
  std::map<QString, std::optional<std::int64_t>> parts;
  const auto add = [](auto& numbers, const QString& name, std::int64_t number) {
    const auto [entry, isNew] = numbers.emplace(classKeyOf(name), number);
    if (!isNew && entry->second != number) entry->second.reset();
  };
  for (const TextRow& row : list) {
    QStringList names = row.fields;
    std::optional<std::int64_t> number = size_;
    if (numberColumn >= 0) {
      number = wholeNumberIn(QString(names.value(numberColumn)).remove(':'));
      if (!number || numberColumn >= names.size()) continue;
      names.removeAt(numberColumn);
    }
    add(numbers_, names.join(' '), *number);
    add(numbers_, row.text, *number);
    for (const QString& name : names) add(parts, name, *number);
    add(parts, names.value(0).section(' ', 0, 0), *number);
    add(parts, names.join(' ').section(',', 0, 0), *number);
    titles_[*number] = titleIn(numberColumn >= 0 ? names.join(' ') : row.text);
    size_ = std::max(size_, *number + 1);
  }
  numbers_.merge(parts);
}

std::optional<std::int64_t> ClassNames::find(const QString& name) const {
  const auto found = numbers_.find(classKeyOf(name));
  return found != numbers_.end() ? found->second : std::nullopt;
}

FoundLabels numberClasses(const QStringList& given, const ModelClasses& classes) {
  const auto allAre = [&](const auto& test) {
    return std::ranges::all_of(given, [&](const QString& name) { return name.isEmpty() || test(name); });
  };
  const bool listed = classes.names && allAre([&](const QString& name) { return classes.names->find(name); });
  const bool numbered = !listed && allAre(isWholeNumber);
  if (!numbered && !classes.names) return numberAlphabetically(given, classes.count);
  FoundLabels labels;
  for (const QString& name : given) {
    const std::optional<std::int64_t> number = numbered ? wholeNumberIn(name) : classes.names->find(name);
    require(number || name.isEmpty(), "the list of classes has no '{}', or has it twice",
            name.left(80).toStdString());
    labels.classes.push_back(name.isEmpty() ? kNoLabel : *number);
  }
  return labels;
}

}  // namespace ql
