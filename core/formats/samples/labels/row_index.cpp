#include "core/formats/samples/labels/row_index.h"

#include "core/formats/samples/labels/text_table.h"
#include "core/formats/samples/sample_files.h"

namespace ql {
namespace {

QString rowKeyOf(QString name) {
  if (const auto number = wholeNumberIn(name)) return QString::number(*number);
  return name.replace('\\', '/').normalized(QString::NormalizationForm_C).toCaseFolded();
}

}  // namespace

RowIndex::RowIndex(const std::vector<std::string>& names) {
  for (std::int64_t index = 0; index < std::ssize(names); ++index) {
    const std::string& name = names[index];
    namesArePositions_ = namesArePositions_ && name == std::to_string(index);
    const std::string file = name.substr(name.rfind('/') + 1);
    const std::string stem = stemOf(name);
    for (const std::string& key : {name, file, stem, name.substr(0, name.size() - file.size()) + stem}) {
      const auto [entry, isNew] = rows_.emplace(rowKeyOf(QString::fromStdString(key)), index);
      if (!isNew && entry->second != index) entry->second.reset();
    }
  }
}

std::optional<std::int64_t> RowIndex::find(const QString& name) const {
  for (QString key = rowKeyOf(name); !key.isEmpty(); key = key.section('/', 1)) {
    if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace ql
