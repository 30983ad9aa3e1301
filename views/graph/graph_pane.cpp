#include "views/graph/graph_pane.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>
#include <QToolButton>

#include "views/graph/hit_text.h"
#include "views/graph/minimap.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr const char* kLane = "layout";

}  // namespace

GraphPane::GraphPane(Workspace& workspace, Side side)
    : workspace_(workspace),
      side_(side),
      view_(new GraphView),
      back_(iconButton("left", qtr("Back to the enclosing graph"), [this] { leave(); })),
      title_(new ElidedLabel({}, TextRole::Muted)),
      noPartner_(pill(qtr("No partner"), Tone::Warning)),
      banner_(new Banner) {
  const bool isReference = side == Side::Reference;
  setObjectName(isReference ? "referencePane" : "quantizedPane");
  view_->setAccessibleName(isReference ? qtr("Reference graph") : qtr("Quantized graph"));
  back_->setObjectName("back");
  title_->setObjectName("title");
  noPartner_->setObjectName("noPartner");

  QHBoxLayout* header =
      row({back_, shortLabel(isReference ? qtr("Reference") : qtr("Quantized"), TextRole::Strong)});
  header->addWidget(title_, 1);
  header->addWidget(noPartner_);
  header->setContentsMargins(12, 0, 8, 0);
  header->addStrut(30);
  QHBoxLayout* body = row({}, 0);
  body->addWidget(view_, 1);
  body->addWidget(new Minimap(*view_));
  QVBoxLayout* all = column({}, 0);
  all->addLayout(header);
  all->addWidget(banner_);
  all->addLayout(body, 1);
  setLayout(all);
  noPartner_->hide();
  back_->hide();

  connect(view_, &GraphView::chosen, this, &GraphPane::choose);
  connect(view_, &GraphView::activated, this, &GraphPane::activate);
  connect(view_, &GraphView::leaveRequested, this, &GraphPane::closeGroupOrLeave);
  connect(view_, &GraphView::menuRequested, this, &GraphPane::showMenu);
  connect(&workspace.documents, &Documents::modelsChanged, this, &GraphPane::refresh);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &GraphPane::refresh);
  connect(&workspace.selection, &Selection::changed, this, &GraphPane::followSelection);
  connect(&workspace.jobs, &Jobs::cancelled, this, [this] {
    if (!wanted_.model || (sheet() && sheet()->request == wanted_)) return;
    cancelled_ = true;
    banner_->say(Tone::Note, qtr("Drawing the graph was cancelled."), qtr("Draw it"), [this] { refresh(); });
  });
}

void GraphPane::setOptions(const GraphOptions& options) {
  options_ = options;
  refresh();
}

void GraphPane::refresh() {
  const Documents& documents = workspace_.documents;
  if (documents.model(side_) != wanted_.model) {
    levels_.clear();
    focus_ = {};
    view_->setSheet(nullptr);
    emit sheetChanged(false);
  }
  const SheetRequest request{side_, documents.model(side_), levels_.empty() ? nullptr : levels_.back().graph,
                             documents.comparison(), options_};
  if (request == wanted_ && !cancelled_) return;
  cancelled_ = false;
  wanted_ = request;
  banner_->hide();
  showTitle();
  if (!request.model) return workspace_.jobs.cancel(this, kLane);
  workspace_.jobs.start(
      this, kLane, qtr("Drawing the graph"),
      [request, previous = sheet()](Job&) { return makeSheet(request, previous); },
      [this](const SheetPtr& sheet) { adopt(sheet); },
      [this](const QString& message) { banner_->say(Tone::Danger, message); });
}

void GraphPane::showTitle() {
  QStringList parts;
  if (levels_.empty() && wanted_.model) parts << qs(workspace_.documents.titleOf(side_));
  for (const Level& level : levels_) parts << level.title;
  title_->setText(parts.join(" › "));
  back_->setVisible(!levels_.empty());
}

void GraphPane::adopt(const SheetPtr& sheet) {
  const SheetPtr before = view_->sheet();
  const bool anotherGraph = !before || before->drawing().graph != sheet->drawing().graph;
  view_->setSheet(sheet);
  found_.reset();
  if (anotherGraph || view_->atHome()) {
    view_->goHome(sheet->scene->bounds.width);
  } else if (before->scene != sheet->scene) {
    keepPlace(*before);
  }
  emit sheetChanged(anotherGraph);
  // A partner is better known once the differences are.
  if (focus_.isPartner && levels_.empty()) followSelection();
  showFocus();
}

// The focus, or else what was in the middle, stays where it is on the screen while all else moves.
void GraphPane::keepPlace(const Sheet& before) {
  const auto cardIn = [](const Sheet& shown, NodeId node, ValueId value) {
    if (node != kNone) return shown.drawing().cardOfNode[node];
    return value == kNone ? kNone : shown.drawing().cardOfValue(value);
  };
  int old = cardIn(before, focus_.node, focus_.value);
  if (old == kNone || !before.rectOfCard(old).intersects(view_->visibleArea())) {
    if (before.scene->items.empty()) return;
    old = before.cardOfItem(before.scene->itemNearest(view_->center()));
  }
  const int now = cardIn(*sheet(), before.drawing().cards[old].node, before.drawing().cards[old].value);
  if (now == kNone) return;
  const layout::Rect& from = before.rectOfCard(old);
  const layout::Rect& to = sheet()->rectOfCard(now);
  view_->lookAt({view_->center().x + to.center().x - from.center().x, view_->center().y + to.y - from.y},
                view_->zoom());
}

void GraphPane::followSelection() {
  const Selection& selection = workspace_.selection;
  const Place& selected = selection.place();
  Place place = selected;
  if (selected && selected.side != side_) {
    place = selection.partner();
    // A node that only moves a layer's values has a partner of its own.
    if (sheet() && sheet()->difference && sheet()->request.comparison == workspace_.documents.comparison() &&
        selected.node != kNone) {
      if (const NodeId partner = sheet()->difference->partners[selected.side][selected.node];
          partner != kNone)
        place = {.node = partner};
    }
  }
  noPartner_->setVisible(selected && !place && workspace_.documents.comparison());
  if (choosing_) return;
  const Focus focus{.node = place.node, .value = place.value, .isPartner = selected.side != side_};
  if (place && !levels_.empty()) {
    levels_.clear();
    refresh();
  }
  if (!levels_.empty()) return;
  revealPending_ = place && (revealPending_ || partnerY_ || focus != focus_);
  focus_ = focus;
  showFocus();
}

GraphPane::Focus GraphPane::focusOfCard(int card) const {
  const layout::Card& shown = sheet()->drawing().cards[card];
  return {.node = shown.node, .value = shown.value, .isOutput = shown.kind == layout::Card::Kind::Output};
}

int GraphPane::cardOf(const Focus& focus) const {
  const layout::Drawing& drawing = sheet()->drawing();
  if (focus.node != kNone) return drawing.cardOfNode[focus.node];
  for (int card = static_cast<int>(drawing.cards.size()) - 1; focus.isOutput && card >= 0; --card) {
    if (drawing.cards[card].value == focus.value) return card;
  }
  return focus.value == kNone ? kNone : drawing.cardOfValue(focus.value);
}

void GraphPane::showFocus() {
  // The focus speaks of the graph that was asked for last.
  if (!sheet() || sheet()->request.subgraph != wanted_.subgraph) return;
  const layout::Scene& scene = *sheet()->scene;
  const int card = cardOf(focus_);
  Highlights highlights{.current = card == kNone ? kNone : scene.itemOfCard[card],
                        .currentIsPartner = focus_.isPartner};
  if (const int layer = workspace_.selection.layer(); layer != kNone && card != kNone && levels_.empty()) {
    for (const NodeId node : workspace_.documents.comparison()->layers[layer].nodes[side_]) {
      if (const int other = sheet()->drawing().cardOfNode[node]; other != kNone)
        highlights.related.push_back(scene.itemOfCard[other]);
    }
  }
  if (found_) {
    highlights.found.resize(scene.items.size());
    for (const int hit : *found_) highlights.found[scene.itemOfCard[hit]] = true;
  }
  view_->setHighlights(highlights);

  if (!revealPending_ || card == kNone) return;
  // A card near the graph's start leaves no empty space above it.
  const double belowTop =
      (scene.items[highlights.current].rect.center().y - scene.bounds.y) * std::max(view_->zoom(), 1.0);
  view_->reveal(highlights.current, partnerY_.value_or(std::min(belowTop, view_->height() / 2.0)));
  revealPending_ = scene.items[highlights.current].card == kNone;
  if (!revealPending_) return;
  layout::Folding folding = options_.folding;
  folding.reveal(sheet()->drawing(), card);
  emit foldingChanged(folding);
}

void GraphPane::setFound(std::optional<std::vector<int>> cards) {
  found_ = std::move(cards);
  showFocus();
}

void GraphPane::choose(const GraphHit& hit) {
  if (sheet()->request.subgraph != wanted_.subgraph) return;
  focus_ = hit.item == kNone ? Focus{} : focusOfCard(sheet()->cardOfItem(hit.item));
  revealPending_ = false;
  // A group is no place of the model, and the selection knows the main graph only.
  if (levels_.empty() && hit.scope == kNone) {
    Place place{.side = side_, .node = hit.node, .value = hit.node == kNone ? focus_.value : kNone};
    if (hit.quantizer != kNone)
      place = {.side = side_, .value = wanted_.model->quantizers[hit.quantizer].tensor};
    if (hit.item != kNone) emit choosing(view_->toWidget(sheet()->scene->items[hit.item].rect.center()).y());
    choosing_ = true;
    workspace_.selection.select(place);
    choosing_ = false;
    emit chose();
  }
  showFocus();
}

void GraphPane::chooseCard(int card) {
  if (sheet()->request.subgraph != wanted_.subgraph) return;
  const Focus focus = focusOfCard(card);
  if (levels_.empty())
    workspace_.selection.select(
        {.side = side_, .node = focus.node, .value = focus.node == kNone ? focus.value : kNone});
  focus_ = focus;
  revealPending_ = true;
  showFocus();
}

void GraphPane::activate(const GraphHit& hit) {
  if (hit.scope != kNone) return setOpen(hit.scope, hit.item != kNone);
  if (hit.node == kNone) return;
  const std::vector<layout::Subgraph> subgraphs =
      layout::subgraphsOf(*sheet()->request.model->file, sheet()->drawing().graph->nodes[hit.node]);
  if (subgraphs.size() == 1) enter(hit.node, subgraphs[0]);
  if (subgraphs.size() > 1)
    showMenu(hit,
             view_->mapToGlobal(view_->toWidget(sheet()->scene->items[hit.item].rect.center()).toPoint()));
}

void GraphPane::setOpen(int scope, bool open) {
  if (sheet()->request.subgraph != wanted_.subgraph) return;
  const layout::Drawing& drawing = sheet()->drawing();
  for (int card = 0; card < drawing.cards.size(); ++card) {
    if (!drawing.liesIn(drawing.cards[card].scope, scope)) continue;
    focus_ = focusOfCard(card);
    break;
  }
  revealPending_ = false;
  layout::Folding folding = options_.folding;
  folding.chosen[drawing.scopes[scope].path] = open;
  emit foldingChanged(folding);
}

void GraphPane::enter(NodeId node, const layout::Subgraph& subgraph) {
  if (sheet()->request.subgraph != wanted_.subgraph) return;
  const layout::Drawing& drawing = sheet()->drawing();
  levels_.push_back(
      {subgraph.graph, node, qs(drawing.cards[drawing.cardOfNode[node]].name + " · " + subgraph.name)});
  focus_ = {};
  refresh();
}

void GraphPane::leave() {
  if (levels_.empty()) return;
  focus_ = {.node = levels_.back().holder};
  revealPending_ = true;
  levels_.pop_back();
  refresh();
}

void GraphPane::closeGroupOrLeave() {
  const int item = view_->highlights().current;
  const int scope = item == kNone ? kNone : sheet()->scene->scopeAround(item);
  if (scope == kNone) return leave();
  setOpen(scope, false);
}

void GraphPane::showMenu(const GraphHit& hit, QPoint globalPosition) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  // Its entries hold numbers that only this sheet understands.
  connect(this, &GraphPane::sheetChanged, menu, &QMenu::close);
  const layout::Drawing& drawing = sheet()->drawing();
  if (hit.node != kNone) {
    for (const layout::Subgraph& subgraph :
         layout::subgraphsOf(*drawing.model->file, drawing.graph->nodes[hit.node]))
      menu->addAction(plainCaption(qtr("Enter {}", subgraph.name)),
                      [this, hit, subgraph] { enter(hit.node, subgraph); });
  }
  if (hit.item != kNone && hit.scope != kNone)
    menu->addAction(qtr("Open the group"), [this, hit] { setOpen(hit.scope, true); });
  if (const int around = hit.item == kNone ? hit.scope : sheet()->scene->scopeAround(hit.item);
      around != kNone) {
    menu->addAction(plainCaption(qtr("Close the group {}", drawing.scopes[around].name)),
                    [this, around] { setOpen(around, false); });
  }
  if (const QString name = fullNameOf(*sheet(), hit); !name.isEmpty())
    menu->addAction(qtr("Copy the full name"), [name] { QGuiApplication::clipboard()->setText(name); });
  menu->addAction(qtr("Show the whole graph"), view_, &GraphView::fitAll);
  menu->popup(globalPosition);
}

}  // namespace ql
