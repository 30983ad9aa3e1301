#include "core/report/tables/writing.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/report/escape.h"

namespace ql {
namespace {

std::size_t lettersIn(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string csvCell(const Cell::Value& value, Unit unit) {
  if (const auto* words = std::get_if<std::string>(&value))
    return unit == Unit::Word ? *words : csvText(*words);
  if (const auto* number = std::get_if<double>(&value)) return csvNumber(*number);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* shape = std::get_if<Shape>(&value)) return csvText(formatShape(*shape));
  if (const auto* names = std::get_if<std::vector<std::string>>(&value)) return csvText(join(*names, " | "));
  return {};
}

struct ToJson {
  Json operator()(std::monostate /*nothing*/) const { return {}; }
  Json operator()(const auto& value) const { return value; }
};

}  // namespace

std::string textOf(const Table& table, std::size_t mostRows, Detail detail) {
  if (table.items.empty()) return {};
  const std::size_t shown = std::min(table.items.size(), mostRows);
  const Table head =
      table.only({table.items.begin(), table.items.begin() + static_cast<std::ptrdiff_t>(shown)});
  std::vector<std::string> lines(shown + 1);
  for (const Column& column : head.shownColumns(detail)) {
    std::vector<std::string> cells{column.heading};
    for (const int item : head.items) cells.push_back(*column.shown(item).text);
    const std::size_t width = lettersIn(std::ranges::max(cells, {}, lettersIn));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string padding(width - lettersIn(cells[line]), ' ');
      lines[line] += "  " + (column.isNumeric() ? padding + cells[line] : cells[line] + padding);
    }
  }
  std::string text = '\n' + table.title + '\n';
  for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  if (shown < table.items.size()) text += "  " + tr("and {} more", table.items.size() - shown) + '\n';
  return text;
}

std::string csvOf(const Table& table) {
  const std::vector<Column> columns = table.dataColumns();
  std::vector<std::string> cells(columns.size());
  std::ranges::transform(columns, cells.begin(), &Column::key);
  std::string text = csvRow(cells);
  for (const int item : table.items) {
    std::ranges::transform(columns, cells.begin(), [item](const Column& column) {
      return csvCell(column.cell(item).value, column.unit);
    });
    text += csvRow(cells);
  }
  return text;
}

Json jsonOf(const Table& table) {
  const std::vector<Column> columns = table.dataColumns();
  return sealedList(table.items.size(), [&](std::size_t index) {
    Json::object_t row;
    row.reserve(columns.size());
    for (const Column& column : columns)
      row[column.key] = std::visit(ToJson(), column.cell(table.items[index]).value);
    return Json(std::move(row));
  });
}

}  // namespace ql
