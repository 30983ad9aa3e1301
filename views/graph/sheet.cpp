#include "views/graph/sheet.h"

#include <cmath>

namespace ql {

using namespace layout;

int Sheet::cardOfItem(int item) const {
  return static_cast<int>(std::ranges::find(scene->itemOfCard, item) - scene->itemOfCard.begin());
}

SheetPtr makeSheet(const SheetRequest& request, const SheetPtr& previous) {
  auto sheet = std::make_shared<Sheet>(Sheet{.request = request});
  const SheetRequest before = previous ? previous->request : SheetRequest{};
  const Folding& folding = request.options.folding;
  if (before.model == request.model && before.subgraph == request.subgraph &&
      before.options.spelling == request.options.spelling) {
    const Drawing& drawing = previous->drawing();
    const bool sameScopes = before.options.folding.openScopesOf(drawing) == folding.openScopesOf(drawing);
    sheet->scene =
        sameScopes ? previous->scene : std::make_shared<Scene>(layOut(previous->scene->drawing, folding));
    sheet->index = previous->index;
  } else {
    const auto drawing =
        std::make_shared<Drawing>(drawModel(request.model, request.options.spelling, request.subgraph));
    sheet->scene = std::make_shared<Scene>(layOut(drawing, folding));
    sheet->index = std::make_shared<SearchIndex>(*drawing);
  }
  if (request.comparison) {
    sheet->difference = before.comparison == request.comparison
                            ? previous->difference
                            : std::make_shared<Difference>(findDifference(*request.comparison));
  }
  sheet->overlay = makeOverlay(sheet->drawing(), request.options.mode,
                               {request.comparison.get(), sheet->difference.get(), request.side});
  return sheet;
}

std::optional<double> matchingHeight(const Sheet& from, double y, const Sheet& to) {
  if (!from.difference || from.request.comparison != to.request.comparison || from.request.subgraph ||
      to.request.subgraph)
    return std::nullopt;
  struct Anchor {
    const Rect* here = nullptr;
    const Rect* there = nullptr;
  };
  Anchor above;
  Anchor below;
  for (int card = 0; card < from.drawing().cards.size(); ++card) {
    const NodeId node = from.drawing().cards[card].node;
    const NodeId partner = node == kNone ? kNone : from.difference->partners[from.request.side][node];
    if (partner == kNone || to.drawing().cardOfNode[partner] == kNone) continue;
    const Rect& rect = from.rectOfCard(card);
    Anchor& anchor = rect.y <= y ? above : below;
    if (!anchor.here || std::abs(rect.y - y) < std::abs(anchor.here->y - y))
      anchor = {&rect, &to.rectOfCard(to.drawing().cardOfNode[partner])};
  }
  if (!above.here && !below.here) return std::nullopt;
  if (!above.here || !below.here) {
    const Anchor& only = above.here ? above : below;
    return only.there->y + y - only.here->y;
  }
  return std::lerp(above.there->y, below.there->y, (y - above.here->y) / (below.here->y - above.here->y));
}

}  // namespace ql
