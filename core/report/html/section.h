#pragma once

#include "core/report/report.h"

/// The parts of the HTML report. A new one is a function in a file of its own, and a row in page.cpp.
namespace ql {

struct HtmlCell {
  HtmlCell(std::string shown = {}, std::string onHover = {})
      : text(std::move(shown)), hover(std::move(onHover)) {}
  /// Stands at the right, and sorts by `value`. NaN sorts last.
  static HtmlCell number(double value, std::string shown);
  static HtmlCell count(std::int64_t value) {
    return number(static_cast<double>(value), std::to_string(value));
  }
  /// With a bar in the colour of the error scale.
  static HtmlCell error(const ErrorFigures& figures);
  /// Selects that layer of the comparison everywhere in the page. Plain text for kNone.
  static HtmlCell link(int layer, std::string shown, std::string onHover = {});

  std::string text;
  std::string hover;  ///< The filter searches this too.
  std::optional<double> key;
  bool bar = false;
  int layer = kNone;
  std::string markup;  ///< In place of the text. It is not escaped, so nothing from a file belongs here.
};

/// Sortable, and filterable once it is long.
struct HtmlTable {
  std::vector<std::string> columns;
  std::vector<std::vector<HtmlCell>> rows;
  /// Further rows are left out, with a note, to keep the page small enough to send.
  std::size_t mostRows = 400;
};

using HtmlFacts = std::vector<std::pair<std::string, std::string>>;

/// Collects one section's content. Whatever it is given stays text, except in markup().
class HtmlSection {
 public:
  /// `id` is the section's anchor. One that is left empty is left out of the page.
  void open(std::string id, std::string title);

  void heading(const std::string& text);
  void paragraph(const std::string& text);
  /// A paragraph on a tinted ground.
  void notice(Severity severity, const std::string& text);
  void code(const std::string& text);
  /// Labels and values. Those without a value are left out.
  void facts(const HtmlFacts& facts);
  /// Nothing, if it has no rows.
  void table(const HtmlTable& table);
  void markup(std::string_view html) { body_ += html; }

  const std::string& id() const { return id_; }
  const std::string& title() const { return title_; }
  const std::string& body() const { return body_; }

 private:
  std::string id_;
  std::string title_;
  std::string body_;
};

/// Safe between tags and in a quoted attribute. Broken UTF-8 and control characters become U+FFFD.
std::string escapeForHtml(std::string_view text);
std::string markupOf(const HtmlFacts& facts);

// Each returns without opening its section when the report has nothing for it.
void writeReopenedSection(HtmlSection& section, const Report& report);
void writeVerdictSection(HtmlSection& section, const Report& report);
void writeBaselineSection(HtmlSection& section, const Report& report);
void writeModelSection(HtmlSection& section, const Report& report);
void writeGraphsSection(HtmlSection& section, const Report& report);
void writeLayersSection(HtmlSection& section, const Report& report);
void writeSensitivitySection(HtmlSection& section, const Report& report);
void writeQuantizersSection(HtmlSection& section, const Report& report);
void writeNamesSection(HtmlSection& section, const Report& report);
void writeCoverageSection(HtmlSection& section, const Report& report);
void writeCheckpointSection(HtmlSection& section, const Report& report);
void writeReproduceSection(HtmlSection& section, const Report& report);

}  // namespace ql
