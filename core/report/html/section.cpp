#include "core/report/html/section.h"

#include <QString>

#include <algorithm>
#include <cmath>

#include "core/layout/colors.h"
#include "core/report/escape.h"

namespace ql {
namespace {

constexpr std::size_t kRowsWorthFiltering = 8;

std::string barStyleOf(const Cell& cell) {
  const auto colorIn = [&](Scheme scheme) -> std::string {
    if (!cell.bars[0].tone) return errorColor(*cell.order, scheme).hex();
    return cell.bars[0].tone == Tone::Good ? "var(--good)" : "var(--warning)";
  };
  return fmt::format("--w:{:.0f}%;--l:{};--d:{}", 100 * cell.bars[0].length, colorIn(Scheme::Light),
                     colorIn(Scheme::Dark));
}

std::string stackOf(const std::vector<Cell::Bar>& bars) {
  constexpr double kWidth = 240;
  const std::map<Tone, const char*> colors{
      {Tone::Danger, "#d1453b"}, {Tone::Warning, "#d9a21b"}, {Tone::Good, "#3f9b66"}};
  std::string svg = fmt::format(R"(<svg width="{}" height="12" aria-hidden="true">)", kWidth);
  double x = 0;
  for (const auto& [length, tone] : bars) {
    svg += fmt::format(R"(<rect x="{:.1f}" width="{:.1f}" height="12" fill="{}"/>)", x, kWidth * length,
                       colors.at(*tone));
    x += kWidth * length;
  }
  return svg + "</svg>";
}

// End tags are optional in tables, and a long one is much smaller without.
std::string markupOf(const Cell& cell, bool numeric, int layer) {
  std::string html = "<td";
  const bool onlyBars = !cell.bars.empty() && cell.text->empty();
  if (numeric) {
    // Infinities become numbers, which a script can subtract.
    html += std::isnan(*cell.order)
                ? R"( data-key="")"
                : fmt::format(R"( data-key="{:.9g}")", std::clamp(*cell.order, -1e300, 1e300));
    if (!cell.bars.empty() && !onlyBars) html += fmt::format(R"( style="{}")", barStyleOf(cell));
  }
  if (!cell.hover.empty() && cell.hover != cell.text)
    html += fmt::format(R"( title="{}")", escapeForHtml(cell.hover));
  const std::string content = onlyBars ? stackOf(cell.bars) : escapeForHtml(*cell.text);
  if (layer == kNone) return html + ">" + content;
  return fmt::format(R"({}><a href="#layer-{}">{}</a>)", html, layer, content);
}

}  // namespace

std::string escapeForHtml(std::string_view text) {
  return QString::fromStdString(escapeForTerminal(text)).toHtmlEscaped().toStdString();
}

std::string markupOf(const HtmlFacts& facts) {
  std::string html = "<dl>";
  for (const auto& [label, value] : facts) {
    if (!value.empty()) html += "<dt>" + escapeForHtml(label) + "<dd>" + escapeForHtml(value);
  }
  return html + "</dl>\n";
}

void HtmlSection::open(std::string id, std::string title) {
  id_ = std::move(id);
  title_ = std::move(title);
}

void HtmlSection::heading(const std::string& text) { body_ += "<h3>" + escapeForHtml(text) + "</h3>\n"; }

void HtmlSection::paragraph(const std::string& text) { body_ += "<p>" + escapeForHtml(text) + "</p>\n"; }

void HtmlSection::notice(Severity severity, const std::string& text) {
  body_ += fmt::format("<p class=\"notice {}\">{}</p>\n", nameOf(severity), escapeForHtml(text));
}

void HtmlSection::code(const std::string& text) { body_ += "<pre>" + escapeForHtml(text) + "</pre>\n"; }

void HtmlSection::facts(const HtmlFacts& facts) { body_ += markupOf(facts); }

void HtmlSection::titledTable(const Table& table, const HtmlTableOptions& options) {
  if (!table.items.empty()) heading(table.title);
  this->table(table, options);
}

void HtmlSection::table(const Table& table, const HtmlTableOptions& options) {
  if (table.items.empty()) return;
  const std::vector<Column> columns = table.shownColumns(options.detail);
  const auto linking = std::ranges::find(columns, Unit::Name, &Column::unit);
  body_ += R"(<div class="table">)";
  if (table.items.size() >= kRowsWorthFiltering) {
    body_ += fmt::format(
        R"(<p class="scripted"><input type="search" placeholder="{0}" aria-label="{0}"> <output></output>)"
        R"( <button data-turn="-1">{1}</button> <button data-turn="1">{2}</button></p>)",
        escapeForHtml(tr("Filter rows")), escapeForHtml(tr("Previous rows")), escapeForHtml(tr("Next rows")));
  }
  body_ += R"(<div class="scroller"><table><thead><tr>)";
  for (const Column& column : columns)
    body_ += (column.isNumeric() ? R"(<th class="number">)" : "<th>") + escapeForHtml(column.heading);
  if (options.picture) body_ += "<th>" + escapeForHtml(options.pictureHeading);
  body_ += "<tbody>\n";
  for (const int item : std::span(table.items).first(std::min(table.items.size(), options.mostRows))) {
    body_ += "<tr>";
    for (auto column = columns.begin(); column != columns.end(); ++column)
      body_ += markupOf(column->shown(item), column->isNumeric(),
                        column == linking && table.layerOf ? table.layerOf(item) : kNone);
    if (options.picture) body_ += "<td>" + options.picture(item);
    body_ += '\n';
  }
  body_ += "</table></div></div>\n";
  if (table.items.size() > options.mostRows)
    paragraph(tr("These are the first {} of {} rows. The JSON report has them all.", options.mostRows,
                 table.items.size()));
}

}  // namespace ql
