#pragma once

#include "core/report/report.h"
#include "core/report/tables/tables.h"

/// The parts of the HTML report. A new one is a function in a file of its own, and a row in page.cpp.
namespace ql {

struct HtmlTableOptions {
  Detail detail = Detail::Usual;
  /// Further rows are left out, with a note, to keep the page small enough to send.
  std::size_t mostRows = 400;
  /// A last column of markup. It is not escaped, so nothing from a file belongs there.
  std::string pictureHeading;
  std::function<std::string(int item)> picture;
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
  /// Sortable, and filterable once it is long. Nothing, if it has no rows.
  void table(const Table& table, const HtmlTableOptions& options = {});
  /// The same under its title.
  void titledTable(const Table& table, const HtmlTableOptions& options = {});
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

/// The verdict, then each finding. Those lead to their layers only where the page has that comparison's.
void addVerdictAndFindings(HtmlSection& section, const Comparison& comparison, bool withLinks);

// Each returns without opening its section when the results have nothing for it.
void writeReopenedSection(HtmlSection& section, const Results& results);
void writeVerdictSection(HtmlSection& section, const Results& results);
void writeSamplesSection(HtmlSection& section, const Results& results);
void writeRepairSection(HtmlSection& section, const Results& results);
void writeDeviceSection(HtmlSection& section, const Results& results);
void writeBaselineSection(HtmlSection& section, const Results& results);
void writeModelSection(HtmlSection& section, const Results& results);
void writeGraphsSection(HtmlSection& section, const Results& results);
void writeLayersSection(HtmlSection& section, const Results& results);
void writeSensitivitySection(HtmlSection& section, const Results& results);
void writeWhatIfSection(HtmlSection& section, const Results& results);
void writeQuantizersSection(HtmlSection& section, const Results& results);
void writeTensorsSection(HtmlSection& section, const Results& results);
void writeTextSection(HtmlSection& section, const Results& results);
void writeNamesSection(HtmlSection& section, const Results& results);
void writeCoverageSection(HtmlSection& section, const Results& results);
void writeCheckpointSection(HtmlSection& section, const Results& results);
void writeReproduceSection(HtmlSection& section, const Results& results);

}  // namespace ql
