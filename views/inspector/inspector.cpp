#include "views/inspector/inspector.h"

#include <QApplication>
#include <QClipboard>
#include <QPushButton>
#include <QScrollArea>
#include <QTabBar>
#include <QToolButton>

#include <algorithm>

#include "core/report/tables/tables.h"
#include "views/inspector/sections.h"
#include "views/widgets/drop_target.h"

namespace ql {
namespace {

template <class Entry>
QString reasonFor(const std::vector<Entry>& entries, NodeId node) {
  const auto found = std::ranges::find(entries, node, &Entry::node);
  return found == entries.end() ? QString() : qs(found->reason);
}

/// Null for a constant, and for a node that only moves a layer's values.
const LayerResult* layerItself(const Workspace& workspace) {
  if (workspace.selection.layer() == kNone) return nullptr;
  const Place& place = workspace.selection.place();
  const LayerResult& layer = workspace.documents.comparison()->layers[workspace.selection.layer()];
  return place.value == layer.values[place.side] ||
                 std::ranges::count(layer.nodes[place.side], place.node) > 0
             ? &layer
             : nullptr;
}

}  // namespace

Inspector::Inspector(Workspace& workspace)
    : workspace_(workspace),
      header_(column({}, 5)),
      tabs_(new QTabBar),
      body_(column()),
      scroller_(scrolled(body_)) {
  setObjectName("inspector");
  setAccessibleName(qtr("Inspector"));
  setMinimumWidth(300);
  header_->setContentsMargins(14, 12, 14, 2);
  body_->setContentsMargins(14, 10, 14, 14);
  scroller_->setAccessibleName(qtr("Details of the selection"));
  tabs_->setAccessibleName(qtr("Kind of details"));
  tabs_->setDrawBase(false);
  tabs_->setUsesScrollButtons(false);
  for (const QString& title : {qtr("Error"), qtr("Node"), qtr("Weights")}) tabs_->addTab(title);
  QVBoxLayout* layout = column({tabs_, scroller_}, 0);
  layout->insertLayout(0, header_);
  setLayout(layout);

  connect(tabs_, &QTabBar::currentChanged, this, [this](int tab) {
    chosenTab_ = tab;
    fillBody();
  });
  connect(&workspace.selection, &Selection::changed, this, &Inspector::invalidate);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &Inspector::invalidate);
}

void Inspector::showEvent(QShowEvent* /*event*/) {
  if (stale_) rebuild();
}

void Inspector::invalidate() {
  stale_ = true;
  if (isVisible()) rebuild();
}

void Inspector::rebuild() {
  stale_ = false;
  const bool hadFocus = isAncestorOf(QApplication::focusWidget());
  clearLayout(header_);
  const Place& place = workspace_.selection.place();
  tabs_->setVisible(static_cast<bool>(place));
  if (place) {
    addIdentity();
    addPartner();
    const QSignalBlocker quiet(tabs_);
    tabs_->setTabEnabled(kErrorTab, workspace_.selection.layer() != kNone);
    tabs_->setTabEnabled(kWeightsTab, !selectedConstants(workspace_).empty());
    tabs_->setCurrentIndex(tabs_->isTabEnabled(chosenTab_) ? chosenTab_ : kNodeTab);
  }
  fillBody();
  if (hadFocus) scroller_->setFocus();
}

void Inspector::addIdentity() {
  const Place& place = workspace_.selection.place();
  const OpenModel& model = *workspace_.documents.model(place.side);
  const Graph& graph = model.graph();
  const bool hasValue = place.value != kNone;
  const QString fullName = qs(hasValue ? graph.values[place.value].name : graph.nodes[place.node].name);
  auto* name = new ElidedLabel(
      qs(hasValue ? model.names.ofValue(place.value) : model.names.ofNode(place.node)), TextRole::Heading);
  if (const LayerResult* layer = layerItself(workspace_))
    name->setText(qs(workspace_.documents.comparison()->shortNameOf(*layer)));
  name->setObjectName("selectedName");
  name->setToolTip(plainTooltip(fullName));
  QHBoxLayout* title = row({name, iconButton("copy", qtr("Copy the full name"),
                                             [fullName] { QApplication::clipboard()->setText(fullName); })});
  header_->addLayout(title);

  QString kind = place.node != kNone ? qs(graph.nodes[place.node].op) : qtr("Input");
  if (place.node == kNone && graph.values[place.value].constant) kind = qtr("Constant");
  header_->addLayout(
      row({pill(qs(titleOf(place.side)), Tone::Note), new ElidedLabel(kind, TextRole::Muted), nullptr}));
  const auto& comparison = workspace_.documents.comparison();
  const QString refusal =
      reasonFor(comparison ? comparison->refusals[place.side] : model.plan->refusals(), place.node);
  if (refusal.isEmpty()) return;
  auto* banner = new Banner;
  header_->addWidget(banner);
  banner->say(Tone::Warning, qtr("This node cannot run: {}", refusal));
}

void Inspector::addPartner() {
  const auto& comparison = workspace_.documents.comparison();
  const Place& place = workspace_.selection.place();
  const Place partner = workspace_.selection.partner();
  if (!comparison) return;
  header_->addSpacing(3);
  if (!partner) {
    const QString reason = reasonFor(comparison->unmatched[place.side], place.node);
    header_->addLayout(row({shortLabel(qtr("Partner"), TextRole::Muted), shortLabel(qtr("none")), nullptr}));
    if (!reason.isEmpty()) header_->addWidget(plainLabel(reason, TextRole::Caption));
    return;
  }
  const LayerResult& layer = comparison->layers[workspace_.selection.layer()];
  const auto addLink = [&](const QString& title, const QString& text, Side side) {
    QPushButton* link = nameLink(
        text, [this, side] { workspace_.selection.selectLayer(workspace_.selection.layer(), side); });
    link->setToolTip(plainTooltip(qs(comparison->nameOf(layer, side))));
    QHBoxLayout* line = row({shortLabel(title, TextRole::Muted), link, nullptr});
    if (side == partner.side) link->setObjectName("partner");
    if (side == partner.side && layer.doubtful) line->addWidget(pill(qtr("doubtful"), Tone::Warning));
    header_->addLayout(line);
  };
  if (layerItself(workspace_) == nullptr)
    addLink(qtr("Measured at"), qs(comparison->shortNameOf(layer)), place.side);
  const QString op = partner.node == kNone
                         ? qtr("Input")
                         : qs(comparison->models[partner.side]->graph().nodes[partner.node].op);
  addLink(qtr("Partner"), qtr("{} in {}", op, workspace_.documents.titleOf(partner.side)), partner.side);
  header_->addWidget(plainLabel(qs(layer.reason), TextRole::Caption));
}

void Inspector::fillBody() {
  clearLayout(body_);
  const Place& place = workspace_.selection.place();
  if (!place) {
    addOverview();
  } else if (tabs_->currentIndex() == kErrorTab) {
    addErrors(body_, workspace_);
  } else if (tabs_->currentIndex() == kNodeTab) {
    addNode(body_, workspace_);
  } else {
    const ModelPtr& model = workspace_.documents.model(place.side);
    body_->addWidget(makeTensorView(workspace_, model, selectedConstants(workspace_)));
  }
  body_->addStretch(1);
}

void Inspector::addOverview() {
  header_->addWidget(plainLabel(qtr("Nothing is selected"), TextRole::Heading));
  header_->addWidget(plainLabel(qtr("Choose a node or a row to see its details here."), TextRole::Muted));
  for (const Side side : kSides) {
    const ModelPtr& model = workspace_.documents.model(side);
    if (!model) continue;
    body_->addSpacing(6);
    body_->addLayout(
        row({pill(qs(titleOf(side)), Tone::Note),
             new ElidedLabel(qs(workspace_.documents.titleOf(side)), TextRole::Strong), nullptr}));
    body_->addWidget(modelFacts(*model));
  }
}

}  // namespace ql
