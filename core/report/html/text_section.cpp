#include "core/report/html/section.h"
#include "core/report/shaded_text.h"
#include "core/report/tables/language_tables.h"

namespace ql {

void writeTextSection(HtmlSection& section, const Results& results) {
  constexpr std::size_t kWorstTokens = 10;
  if (!results.comparison) return;
  const Table figures = tokenFigureTable(*results.comparison);
  if (figures.items.empty()) return;
  section.open("text", tr("Text"));
  section.table(figures);
  section.titledTable(kindShareTable(results.comparison));
  if (const Table map = blockMapTable(results.comparison); !map.items.empty()) {
    section.titledTable(map);
    section.paragraph(blockMapCaption());
  }
  const TextScoresPtr scores = textScoresOf(*results.comparison);
  if (!scores) return;
  section.titledTable(positionTable(scores));
  if (results.request.hidesSamples) return;
  section.titledTable(worstTokenTable(scores, kWorstTokens));
  section.paragraph(shadingCaption());
  for (const auto& [sample, window] : scores->windows)
    section.markup(R"(<div class="scroller tokens">)" + shadedMarkupOf(window) + "</div>\n");
}

}  // namespace ql
