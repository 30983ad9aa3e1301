#include "views/pages/partition_graph.h"

#include "core/analysis/coverage/coverage.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

using layout::Ink;
using layout::Mark;

// Neighbouring partitions on the target differ in hue. Each mark also says in words what it means.
constexpr std::array kTargetInks{Ink::of(0xcdebd6, 0x24503a), Ink::of(0xcfe1fa, 0x27456e),
                                 Ink::of(0xe2d8f7, 0x453670)};
constexpr Ink kUnknownInk = Ink::of(0xfbe7b5, 0x5e4a17);
constexpr Ink kStrandedInk = Ink::of(0xf6d3cf, 0x61302c);
constexpr Ink kUnsupportedInk = Ink::of(0xb3261e, 0xf2938b);

Mark markOf(const TargetCoverage& result, NodeId node) {
  const int index = result.partitionOfNode[node];
  if (result.support[node] == Support::Unsupported) return {kUnsupportedInk, tr("{} ✕", index + 1), 0};
  if (!result.partitions[index].onTarget) return {kStrandedInk, tr("{} CPU", index + 1), 1};
  if (result.support[node] == Support::Unknown) return {kUnknownInk, tr("{} ?", index + 1), 2};
  return {kTargetInks[index / 2 % kTargetInks.size()], std::to_string(index + 1), 3};
}

void colorByPartition(Sheet& sheet, const TargetCoverage& result) {
  const layout::Drawing& drawing = sheet.drawing();
  layout::Overlay& overlay = sheet.overlay;
  overlay.marks.clear();
  std::ranges::fill(overlay.ofNode, kNone);
  for (auto* places : {&overlay.ofCard, &overlay.worstOfCard, &overlay.worstOfScope})
    std::ranges::fill(*places, kNone);
  for (const NodeId node : result.partitionOfNode.ids()) {
    const int card = drawing.cardOfNode[node];
    if (result.partitionOfNode[node] == kNone || card == kNone) continue;
    const int mark = overlay.ofNode[node] = static_cast<int>(overlay.marks.size());
    overlay.marks.push_back(markOf(result, node));
    const auto worsen = [&](int& place) {
      if (place == kNone || overlay.marks[mark].rank < overlay.marks[place].rank) place = mark;
    };
    worsen(overlay.ofCard[card]);
    worsen(overlay.worstOfCard[card]);
    for (int scope = drawing.cards[card].scope; scope != kNone; scope = drawing.scopes[scope].parent)
      worsen(overlay.worstOfScope[scope]);
  }
}

}  // namespace

PartitionGraph::PartitionGraph(Workspace& workspace) : workspace_(workspace), view_(new GraphView) {
  view_->setObjectName("partitionGraph");
  view_->setAccessibleName(qtr("Partitions"));
  QLabel* legend = plainLabel(qtr("Partitions, by number. ✕ unsupported, ? unknown."), TextRole::Muted);
  legend->setContentsMargins(8, 4, 8, 4);
  QVBoxLayout* layout = column({legend}, 4);
  layout->addWidget(view_, 1);
  setLayout(layout);
  const auto placeOf = [this](const GraphHit& hit) {
    return Place{.side = workspace_.documents.mainSide(), .node = hit.node};
  };
  workspace.resumeWith(this, [this] { draw(); });
  connect(view_, &GraphView::chosen, this,
          [this, placeOf](const GraphHit& hit) { workspace_.selection.select(placeOf(hit)); });
  connect(view_, &GraphView::activated, this,
          [this, placeOf](const GraphHit& hit) { workspace_.reveal(placeOf(hit)); });
  connect(&workspace.selection, &Selection::changed, this, &PartitionGraph::followSelection);
}

void PartitionGraph::setCoverage(CoveragePtr coverage) {
  coverage_ = std::move(coverage);
  if (!coverage_) {
    workspace_.jobs.cancel(this, "graph");
    view_->setSheet(nullptr);
    drawn_ = nullptr;
  }
  if (isVisible()) draw();
}

void PartitionGraph::showEvent(QShowEvent* /*event*/) { draw(); }

void PartitionGraph::draw() {
  if (!coverage_ || coverage_ == drawn_) return;
  const auto work = [coverage = coverage_, previous = view_->sheet()](Job& /*job*/) {
    const GraphOptions options{layout::Spelling::AsWritten, layout::ColorMode::Precision};
    auto sheet =
        std::make_shared<Sheet>(*makeSheet({.model = coverage->model, .options = options}, previous));
    colorByPartition(*sheet, coverage->chosen());
    return SheetPtr(sheet);
  };
  workspace_.jobs.start(this, "graph", qtr("Drawing the graph"), work,
                        [this, coverage = coverage_](const SheetPtr& sheet) {
                          drawn_ = coverage;
                          view_->setSheet(sheet);
                          view_->goHome(sheet->scene->bounds.width);
                          if (!coverage->chosen().blockers.empty())
                            focusOn(coverage->chosen().blockers.front().node, false);
                          followSelection();
                        });
}

void PartitionGraph::followSelection() {
  const Place& place = workspace_.selection.place();
  if (!view_->sheet() ||
      view_->sheet()->request.model != workspace_.documents.model(workspace_.documents.mainSide()))
    return;
  focusOn(place.side == workspace_.documents.mainSide() ? place.node : workspace_.selection.partner().node,
          true);
}

void PartitionGraph::focusOn(NodeId node, bool highlight) {
  const Sheet& sheet = *view_->sheet();
  const int card = node == kNone ? kNone : sheet.drawing().cardOfNode[node];
  const int item = card == kNone ? kNone : sheet.scene->itemOfCard[card];
  if (highlight) view_->setHighlights({.current = item});
  if (item != kNone && !view_->hasFocus()) view_->reveal(item, view_->height() / 2.0);
}

}  // namespace ql
