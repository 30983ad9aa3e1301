#include "views/pages/quantizers_page.h"

#include <QComboBox>
#include <QLineEdit>
#include <QTabBar>

#include "core/analysis/model/scheme.h"
#include "views/inspector/sections.h"
#include "views/models/quantizer_text.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/table.h"

namespace ql {

struct SchemeOnShow {
  Side side = Side::Quantized;
  ModelPtr model;
  QuantizationScheme scheme;
};

namespace {

std::vector<Column> floatLayerColumns(const std::shared_ptr<const SchemeOnShow>& shown) {
  const auto name = [shown](int row) {
    const NodeId node = shown->scheme.floatLayers[row].node;
    return Cell{.text = qs(shown->model->names.ofNode(node)),
                .tooltip = qs(shown->model->graph().labelOf(node))};
  };
  const auto op = [shown](int row) {
    return Cell{.text = qs(shown->model->graph().nodes[shown->scheme.floatLayers[row].node].op)};
  };
  const auto why = [shown](int row) { return Cell{.text = qs(shown->scheme.floatLayers[row].reason)}; };
  return {
      {qtr("Node"), name, Column::Kind::Wide}, {qtr("Operator"), op}, {qtr("Why"), why, Column::Kind::Wide}};
}

}  // namespace

QuantizersPage::QuantizersPage(Workspace& workspace)
    : workspace_(workspace),
      side_(new QComboBox),
      sentence_(plainLabel({}, TextRole::Strong)),
      size_(plainLabel({}, TextRole::Muted)),
      lists_(new QTabBar),
      table_(new Table(qtr("Quantizers"))) {
  side_->setAccessibleName(qtr("Model"));
  for (const Side side : kSides) side_->addItem(titleOf(side));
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

  connect(filter, &QLineEdit::textChanged, table_, &Table::setFilter);
  connect(side_, &QComboBox::activated, this, &QuantizersPage::describe);
  connect(lists_, &QTabBar::currentChanged, this, &QuantizersPage::fillTable);
  connect(table_, &Table::picked, this, [this](int row) { workspace_.selection.select(placeOf(row)); });
  connect(table_, &Table::opened, this, [this](int row) { workspace_.reveal(placeOf(row)); });
  connect(&workspace.selection, &Selection::changed, this, &QuantizersPage::followSelection);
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
        SchemeOnShow{side, models[side], describeScheme(*models[side], reference)});
  };
  workspace_.jobs.start(this, "scheme", qtr("Reading the quantizers"), work, [this](const auto& result) {
    shown_ = result;
    const auto& scheme = shown_->scheme;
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
  if (!shown_) {
    table_->setContent(0, {});
  } else if (lists_->currentIndex() == kLeftInFloat) {
    table_->setContent(static_cast<int>(shown_->scheme.floatLayers.size()), floatLayerColumns(shown_));
  } else if (lists_->currentIndex() == kIdle) {
    std::vector<Column> columns = quantizerColumns(shown_->model);
    for (Column& column : columns) {
      column.cell = [cell = column.cell, shown = shown_](int row) {
        return cell(shown->scheme.idleQuantizers[row]);
      };
    }
    table_->setContent(static_cast<int>(shown_->scheme.idleQuantizers.size()), columns);
  } else {
    table_->setContent(static_cast<int>(shown_->model->quantizers.size()), quantizerColumns(shown_->model));
  }
  followSelection();
}

Place QuantizersPage::placeOf(int row) const {
  if (lists_->currentIndex() == kLeftInFloat)
    return {.side = shown_->side, .node = shown_->scheme.floatLayers[row].node};
  const int index = lists_->currentIndex() == kIdle ? shown_->scheme.idleQuantizers[row] : row;
  return {.side = shown_->side, .value = shown_->model->quantizers[index].tensor};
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
  const auto& scheme = shown_->scheme;
  int row = side == shown_->side ? quantizer : -1;
  if (lists_->currentIndex() == kIdle)
    row = rowOf(scheme.idleQuantizers, std::ranges::find(scheme.idleQuantizers, row));
  if (lists_->currentIndex() == kLeftInFloat) {
    const NodeId node = place.side == shown_->side ? place.node : workspace_.selection.partner().node;
    row = rowOf(scheme.floatLayers, std::ranges::find(scheme.floatLayers, node, &FloatLayer::node));
  }
  table_->revealRow(row);
}

}  // namespace ql
