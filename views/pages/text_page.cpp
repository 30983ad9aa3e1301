#include "views/pages/text_page.h"

#include <QScrollArea>
#include <QTextEdit>
#include <algorithm>
#include <numeric>

#include "core/report/shaded_text.h"
#include "core/report/tables/language_tables.h"
#include "views/charts/chart.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

constexpr int kRowsOfTextTables = 8;
constexpr int kRowsOfMap = 32;

Card* languageCard(Workspace& workspace, const Table& content, int rows) {
  auto* table = new TableView(qs(content.title));
  table->setContent(content);
  table->fitHeightTo(rows);
  if (content.layerOf) {
    QObject::connect(table, &TableView::opened, table, [&workspace, layerOf = content.layerOf](int item) {
      workspace.revealLayer(layerOf(item));
    });
  }
  auto* card = new Card(qs(content.title));
  card->body()->addWidget(table);
  card->body()->addStretch(1);
  return card;
}

Card* shadedTextCard(const TextScores& scores) {
  std::string html;
  for (const auto& [sample, window] : scores.windows)
    html += R"(<p style="white-space:pre-wrap">)" + shadedMarkupOf(window) + "</p>";
  auto* text = new QTextEdit;
  text->setObjectName("shadedText");
  text->setAccessibleName(qtr("Text"));
  text->setReadOnly(true);
  text->setFrameShape(QFrame::NoFrame);
  text->setMinimumHeight(260);
  text->setHtml(qs(html));
  auto* card = new Card;
  card->body()->addWidget(plainLabel(qs(shadingCaption()), TextRole::Muted));
  card->body()->addWidget(text);
  return card;
}

Card* positionCard(const TextScoresPtr& scores) {
  Series line{.kind = Series::Kind::Line, .color = &Colors::quantized};
  for (const PositionBand& band : scores->bands) {
    line.x.push_back(std::midpoint(static_cast<double>(band.first), static_cast<double>(band.last)));
    line.y.push_back(band.kl / static_cast<double>(band.count));
  }
  const auto describe = [scores, means = line.y](int point) {
    const PositionBand& band = scores->bands[point];
    return qtr("Positions {} to {}: {}, on {} tokens", band.first, band.last, formatNumber(means[point]),
               band.count);
  };
  auto* chart = new Chart({.title = qtr("By position in the window"),
                           .xLabel = qtr("position"),
                           .yLabel = qtr("KL divergence"),
                           .series = {line},
                           .wholeX = true,
                           .describe = describe});
  chart->setMinimumHeight(190);
  auto* card = new Card;
  card->body()->addWidget(chart);
  return card;
}

}  // namespace

bool TextPage::isAvailable(const Documents& documents) {
  if (documents.hasPair() && documents.inputs().text && !documents.comparison()) return true;
  return documents.comparison() && !tokenFigureTable(*documents.comparison()).items.empty();
}

TextPage::TextPage(Workspace& workspace) : workspace_(workspace), body_(column({}, kGap)) {
  body_->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QScrollArea* area = scrolled(body_);
  area->setAccessibleName(qtr("Text"));
  setLayout(column({behindComparison(workspace, column({area}))}));
  connect(&workspace.documents, &Documents::comparisonChanged, this, &TextPage::refresh);
}

void TextPage::refresh() {
  if (shown_ == workspace_.documents.comparison()) return;
  shown_ = workspace_.documents.comparison();
  clearLayout(body_);
  if (!shown_ || !isAvailable(workspace_.documents)) return;
  const TextScoresPtr scores = textScoresOf(*shown_);
  QHBoxLayout* figures = row({}, kGap);
  figures->addWidget(languageCard(workspace_, tokenFigureTable(*shown_), kRowsOfTextTables), 1);
  if (scores) figures->addWidget(positionCard(scores), 1);
  body_->addLayout(figures);
  if (scores) body_->addWidget(shadedTextCard(*scores));
  if (const Table kinds = kindShareTable(shown_); !kinds.items.empty())
    body_->addWidget(languageCard(workspace_, kinds, kRowsOfTextTables));
  if (const Table map = blockMapTable(shown_); !map.items.empty()) {
    Card* card = languageCard(workspace_, map, kRowsOfMap);
    card->body()->insertWidget(1, plainLabel(qs(blockMapCaption()), TextRole::Muted));
    body_->addWidget(card);
  }
  if (scores)
    body_->addWidget(languageCard(workspace_, worstTokenTable(scores, kRowsOfTextTables), kRowsOfTextTables));
  body_->addStretch(1);
}

}  // namespace ql
