#include "core/report/tables/table.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/layout/colors.h"

namespace ql {
namespace {

constexpr double kSmallestBar = 0.005;

double numberIn(const Cell::Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  return std::holds_alternative<double>(value) ? std::get<double>(value) : kUndefined;
}

}  // namespace

std::string textOf(const Cell::Value& value, Unit unit) {
  if (const auto* words = std::get_if<std::string>(&value))
    return unit == Unit::Word && !words->empty() ? tr(words->c_str()) : *words;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? tr("yes") : tr("no");
  if (const auto* shape = std::get_if<Shape>(&value)) return formatShape(*shape);
  if (const auto* names = std::get_if<std::vector<std::string>>(&value)) return join(*names, ", ");
  if (std::holds_alternative<std::monostate>(value)) return unit >= Unit::Count ? "–" : "";
  const double number = numberIn(value);
  switch (unit) {
    case Unit::Count:
      return formatCount(std::get<std::int64_t>(value));
    case Unit::Size:
      return formatBytes(std::get<std::int64_t>(value));
    case Unit::Sqnr:
    case Unit::Decibels:
      return formatDecibels(number);
    case Unit::Share:
    case Unit::Loss:
      return formatShare(number);
    case Unit::Cosine:
      return formatCosine(number);
    default:
      return formatNumber(number);
  }
}

Cell Cell::shownAs(std::string words) && {
  text = std::move(words);
  return std::move(*this);
}

Cell Cell::withHover(std::string words) && {
  hover = std::move(words);
  return std::move(*this);
}

Cell Cell::withTone(std::optional<Tone> colour) && {
  tone = colour;
  return std::move(*this);
}

bool Cell::empty() const {
  if (!bars.empty()) return false;
  if (text) return text->empty();
  if (const auto* words = std::get_if<std::string>(&value)) return words->empty();
  if (const auto* names = std::get_if<std::vector<std::string>>(&value)) return names->empty();
  if (const auto* number = std::get_if<double>(&value)) return std::isnan(*number);
  return std::holds_alternative<std::monostate>(value);
}

Cell Column::shown(int item) const {
  Cell found = cell(item);
  if (!found.text) found.text = textOf(found.value, unit);
  if (!isNumeric()) return found;
  if (!found.order) found.order = numberIn(found.value);
  if (std::isnan(*found.order) && !found.tone) found.tone = Tone::Plain;
  if (unit == Unit::Loss && *found.order >= kSmallestBar) found.bars = {{*found.order, Tone::Warning}};
  if (unit == Unit::Sqnr && *found.order < HUGE_VAL)
    found.bars = {{std::clamp((*found.order - kWorstScaleDb) / (kBestScaleDb - kWorstScaleDb), 0.06, 1.0)}};
  return found;
}

std::vector<Column> Table::shownColumns(Detail detail) const {
  std::vector<Column> shown;
  std::ranges::copy_if(columns, std::back_inserter(shown), [&](const Column& column) {
    const auto isEmpty = [&](int item) { return column.cell(item).empty(); };
    return column.detail <= detail && (items.empty() || !std::ranges::all_of(items, isEmpty));
  });
  // Asking for all figures adds columns, and moves none.
  std::ranges::stable_partition(shown, [](const Column& column) { return column.detail < Detail::Full; });
  return shown;
}

std::vector<Column> Table::dataColumns() const {
  std::vector<Column> keyed = columns;
  std::erase_if(keyed, [](const Column& column) { return column.key.empty(); });
  const std::string leading = ' ' + leadingKeys + ' ';
  std::ranges::stable_sort(keyed, {},
                           [&](const Column& column) { return leading.find(' ' + column.key + ' '); });
  return keyed;
}

Table Table::only(std::vector<int> chosen) const {
  Table table = *this;
  table.items = std::move(chosen);
  return table;
}

Table Table::where(const std::function<bool(int)>& keeps) const {
  Table table = *this;
  std::erase_if(table.items, std::not_fn(keeps));
  return table;
}

Table Table::titled(std::string otherTitle) && {
  title = std::move(otherTitle);
  return std::move(*this);
}

}  // namespace ql
