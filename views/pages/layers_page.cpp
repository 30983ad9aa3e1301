#include "views/pages/layers_page.h"

#include <QCheckBox>
#include <QLineEdit>

#include "core/report/tables/tables.h"
#include "views/charts/sqnr_chart.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql {

LayersPage::LayersPage(Workspace& workspace)
    : workspace_(workspace),
      table_(new TableView(qtr("Layers"))),
      allFigures_(new QCheckBox(qtr("All figures"))),
      count_(shortLabel({}, TextRole::Muted)) {
  table_->setObjectName("layerTable");
  QLineEdit* filter = searchField(qtr("Filter layers"));
  filter->setFixedWidth(240);
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);
  auto* chartCard = new Card;
  chartCard->body()->addWidget(makeSqnrChart(workspace));

  QVBoxLayout* content = column({}, kGap);
  content->addLayout(
      row({shortLabel(qtr("Layers"), TextRole::Title), count_, nullptr, allFigures_, filter}, kGap));
  content->addWidget(tableCard, 7);
  content->addWidget(chartCard, 3);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));

  connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) {
    table_->setFilter(text);
    showCount();
  });
  connect(allFigures_, &QCheckBox::toggled, this, &LayersPage::refresh);
  connect(table_, &TableView::picked, this,
          [this](int layer) { workspace_.selection.selectLayer(layer, Side::Reference); });
  connect(table_, &TableView::opened, &workspace, &Workspace::revealLayer);
  connect(&workspace.documents, &Documents::modelsChanged, this, &LayersPage::refresh);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &LayersPage::refresh);
  connect(&workspace.selection, &Selection::changed, this,
          [this] { table_->revealRow(workspace_.selection.layer()); });
}

void LayersPage::refresh() {
  const auto& comparison = workspace_.documents.comparison();
  if (!comparison) {
    table_->setContent({});
    return;
  }
  table_->setContent(rankedLayerTable(comparison), allFigures_->isChecked() ? Detail::Full : Detail::Usual);
  table_->revealRow(workspace_.selection.layer());
  showCount();
}

void LayersPage::showCount() {
  const auto& comparison = workspace_.documents.comparison();
  if (comparison) count_->setText(qtr("{} of {}", table_->content().rowCount(), comparison->layers.size()));
}

}  // namespace ql
