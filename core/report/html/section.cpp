#include "core/report/html/section.h"

#include <QString>

#include <algorithm>
#include <cmath>

#include "core/layout/colors.h"
#include "core/report/escape.h"

namespace ql {
namespace {

constexpr std::size_t kRowsWorthFiltering = 8;

std::string barStyleOf(double sqnrDb) {
  const double share = std::clamp((kBestScaleDb - sqnrDb) / (kBestScaleDb - kWorstScaleDb), 0.04, 1.0);
  return fmt::format("--w:{:.0f}%;--l:{};--d:{}", 100 * share, errorColor(sqnrDb, Scheme::Light).hex(),
                     errorColor(sqnrDb, Scheme::Dark).hex());
}

// End tags are optional in tables, and a long one is much smaller without.
std::string markupOf(const HtmlCell& cell) {
  std::string html = "<td";
  if (cell.key) {
    // Infinities become numbers, which a script can subtract.
    html += std::isnan(*cell.key)
                ? R"( data-key="")"
                : fmt::format(R"( data-key="{:.9g}")", std::clamp(*cell.key, -1e300, 1e300));
    if (cell.bar && !std::isnan(*cell.key)) html += fmt::format(R"( style="{}")", barStyleOf(*cell.key));
  }
  if (!cell.hover.empty() && cell.hover != cell.text)
    html += fmt::format(R"( title="{}")", escapeForHtml(cell.hover));
  const std::string content = cell.markup.empty() ? escapeForHtml(cell.text) : cell.markup;
  if (cell.layer == kNone) return html + ">" + content;
  return fmt::format(R"({}><a href="#layer-{}">{}</a>)", html, cell.layer, content);
}

}  // namespace

HtmlCell HtmlCell::number(double value, std::string shown) {
  HtmlCell cell(std::move(shown));
  cell.key = value;
  return cell;
}

HtmlCell HtmlCell::error(const ErrorFigures& figures) {
  HtmlCell cell = number(figures.rank(), figures.text());
  cell.bar = true;
  return cell;
}

HtmlCell HtmlCell::link(int layer, std::string shown, std::string onHover) {
  HtmlCell cell(std::move(shown), std::move(onHover));
  cell.layer = layer;
  return cell;
}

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

void HtmlSection::table(const HtmlTable& table) {
  if (table.rows.empty()) return;
  body_ += R"(<div class="table">)";
  if (table.rows.size() >= kRowsWorthFiltering) {
    body_ += fmt::format(
        R"(<p class="scripted"><input type="search" placeholder="{0}" aria-label="{0}"> <output></output>)"
        R"( <button data-turn="-1">{1}</button> <button data-turn="1">{2}</button></p>)",
        escapeForHtml(tr("Filter rows")), escapeForHtml(tr("Previous rows")), escapeForHtml(tr("Next rows")));
  }
  body_ += R"(<div class="scroller"><table><thead><tr>)";
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const bool numeric = column < table.rows[0].size() && table.rows[0][column].key;
    body_ += (numeric ? R"(<th class="number">)" : "<th>") + escapeForHtml(table.columns[column]);
  }
  body_ += "<tbody>\n";
  for (std::size_t row = 0; row < table.rows.size() && row < table.mostRows; ++row) {
    body_ += "<tr>";
    for (const HtmlCell& cell : table.rows[row]) body_ += markupOf(cell);
    body_ += '\n';
  }
  body_ += "</table></div></div>\n";
  if (table.rows.size() > table.mostRows)
    paragraph(tr("These are the first {} of {} rows. The JSON report has them all.", table.mostRows,
                 table.rows.size()));
}

}  // namespace ql
