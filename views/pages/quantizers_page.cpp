#include "views/pages/quantizers_page.h"

#include <QComboBox>
#include <QLineEdit>
#include <QTabBar>

#include "core/analysis/model/scheme.h"
#include "core/report/tables/tables.h"
#include "views/inspector/sections.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/table_view.h"

namespace ql {

struct SchemeOnShow {
  Side side = Side::Quantized;
  ModelPtr model;
  std::shared_ptr<const QuantizationScheme> scheme;
  Table quantizers;
};

QuantizersPage::QuantizersPage(Workspace& workspace)
    : workspace_(workspace),
      side_(new QComboBox),
      sentence_(plainLabel({}, TextRole::Strong)),
      size_(plainLabel({}, TextRole::Muted)),
      lists_(new QTabBar),
      table_(new TableView(qtr("Quantizers"))) {
  side_->setAccessibleName(qtr("Model"));
  for (const Side side : kSides) side_->addItem(qs(titleOf(side)));
  sentence_->setObjectName("scheme");
  table_->setObjectName("quantizerTable");
  lists_->setAccessibleName(qtr("List"));
  lists_->setDrawBase(false);
  lists_->setExpanding(false);
  for (int list = kAll; list <= kIdle; ++list) lists_->addTab({});
  QLineEdit* filter = searchField(qtr("Filter quantizers"));
  filter->setFixedWidth(240);

  auto* schemeCard = new Card;
  schemeCard->body()->addLayout(column({sentence_, size_}, 4));
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addLayout(column({lists_, table_}, 0));
  QVBoxLayout* layout = column({}, kGap);
  layout->addLayout(row({shortLabel(qtr("Quantizers"), TextRole::Title), nullptr, side_, filter}, kGap));
  layout->addWidget(schemeCard);
  layout->addWidget(tableCard, 1);
  layout->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(layout);

  connect(filter, &QLineEdit::textChanged, table_, &TableView::setFilter);
  connect(side_, &QComboBox::activated, this, &QuantizersPage::describe);
  connect(lists_, &QTabBar::currentChanged, this, &QuantizersPage::fillTable);
  connect(table_, &TableView::picked, this, [this](int row) { workspace_.selection.select(placeOf(row)); });
  connect(table_, &TableView::opened, this, [this](int row) { workspace_.reveal(placeOf(row)); });
  connect(&workspace.selection, &Selection::changed, this, &QuantizersPage::followSelection);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &QuantizersPage::fillTable);
  workspace.resumeWith(this, [this] { describe(); });
  connect(&workspace.documents, &Documents::modelsChanged, this, [this] {
    const Documents& documents = workspace_.documents;
    side_->setCurrentIndex(static_cast<int>(documents.mainSide()));
    side_->setVisible(documents.hasPair() && !documents.model(Side::Reference)->quantizers.empty());
    describe();
  });
}

Side QuantizersPage::side() const { return static_cast<Side>(side_->currentIndex()); }

void QuantizersPage::describe() {
  shown_ = nullptr;
  sentence_->clear();
  size_->clear();
  fillTable();
  workspace_.jobs.cancel(this, "scheme");
  const Sided<ModelPtr> models = workspace_.documents.models();
  if (!models[side()]) return;
  const auto work = [models, side = side()](Job& /*job*/) {
    const OpenModel* reference = side == Side::Quantized ? models.reference.get() : nullptr;
    return std::make_shared<const SchemeOnShow>(
        SchemeOnShow{side, models[side],
                     std::make_shared<const QuantizationScheme>(describeScheme(*models[side], reference)),
                     quantizerTable(models[side])});
  };
  workspace_.jobs.start(this, "scheme", qtr("Reading the quantizers"), work, [this](const auto& result) {
    shown_ = result;
    const auto& scheme = *shown_->scheme;
    sentence_->setText(qs(scheme.sentence));
    size_->setText(qs(scheme.size));
    lists_->setTabText(kAll, qtr("All quantizers ({})", shown_->model->quantizers.size()));
    lists_->setTabText(kLeftInFloat, qtr("Layers left in float ({})", scheme.floatLayers.size()));
    lists_->setTabText(kIdle, qtr("Doing nothing ({})", scheme.idleQuantizers.size()));
    lists_->setTabEnabled(kLeftInFloat, !scheme.floatLayers.empty());
    lists_->setTabEnabled(kIdle, !scheme.idleQuantizers.empty());
    lists_->setCurrentIndex(kAll);
    fillTable();
  });
}

void QuantizersPage::fillTable() {
  if (!shown_) return table_->setContent({});
  const bool ofNodes = lists_->currentIndex() == kLeftInFloat;
  Table table = ofNodes ? floatLayerTable(shown_->model, shown_->scheme) : shown_->quantizers;
  if (lists_->currentIndex() == kIdle) table = table.only(shown_->scheme->idleQuantizers);
  if (const auto& comparison = workspace_.documents.comparison();
      comparison && comparison->models.quantized == shown_->model) {
    table = withLayerNames(std::move(table), [comparison, ofNodes, scheme = shown_->scheme](int item) {
      return ofNodes ? layerNameOf(*comparison, scheme->floatLayers[item].node)
                     : nameOfQuantizer(*comparison, item);
    });
  }
  table_->setContent(std::move(table));
  followSelection();
}

Place QuantizersPage::placeOf(int row) const {
  if (lists_->currentIndex() == kLeftInFloat)
    return {.side = shown_->side, .node = shown_->scheme->floatLayers[row].node};

  return {.side = shown_->side, .value = shown_->model->quantizers[row].tensor};
}

void QuantizersPage::followSelection() {
  if (!shown_) return;
  const Place& place = workspace_.selection.place();
  // Several quantizers may go by one tensor, and the user's own choice among those must stay.
  const QModelIndex current = table_->currentIndex();
  if (current.isValid() && place.side == shown_->side &&
      place.value == placeOf(table_->content().rowAt(current.row())).value)
    return;
  const auto [side, quantizer] = selectedQuantizer(workspace_);
  const auto rowOf = [](const auto& all, auto found) {
    return found == all.end() ? -1 : static_cast<int>(found - all.begin());
  };
  const auto& scheme = *shown_->scheme;
  int row = side == shown_->side ? quantizer : -1;

  if (lists_->currentIndex() == kLeftInFloat) {
    const NodeId node = place.side == shown_->side ? place.node : workspace_.selection.partner().node;
    row = rowOf(scheme.floatLayers, std::ranges::find(scheme.floatLayers, node, &FloatLayer::node));
  }
  table_->revealRow(row);
}

}  // namespace ql
