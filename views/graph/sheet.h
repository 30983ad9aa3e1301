#pragma once

#include "core/layout/overlay.h"
#include "core/layout/scene.h"
#include "core/layout/search.h"

namespace ql {

/// What the user chose for both panes.
struct GraphOptions {
  layout::Spelling spelling = layout::Spelling::Folded;
  layout::ColorMode mode = layout::ColorMode::Share;
  layout::Folding folding;
  bool operator==(const GraphOptions&) const = default;
};

struct SheetRequest {
  Side side = Side::Reference;
  ModelPtr model;
  std::shared_ptr<const Graph> subgraph;  ///< Null for the main graph.
  std::shared_ptr<const Comparison> comparison;
  GraphOptions options;
  bool operator==(const SheetRequest&) const = default;
};

/// All that one pane shows. A worker makes it, and it never changes.
struct Sheet {
  SheetRequest request;
  std::shared_ptr<const layout::Scene> scene;
  std::shared_ptr<const layout::SearchIndex> index;
  std::shared_ptr<const layout::Difference> difference;  ///< Null without a comparison.
  layout::Overlay overlay;

  const layout::Drawing& drawing() const { return *scene->drawing; }
  const layout::Rect& rectOfCard(int card) const { return scene->items[scene->itemOfCard[card]].rect; }
  /// The card that an item is or, for a closed group, its first.
  int cardOfItem(int item) const;
};
using SheetPtr = std::shared_ptr<const Sheet>;

/// Keeps whatever still holds of `previous`, which may be null. So new colours cost no layout.
SheetPtr makeSheet(const SheetRequest& request, const SheetPtr& previous);

/// The height in the other model's sheet that matches `y`, judged by the matched cards above and below it.
std::optional<double> matchingHeight(const Sheet& from, double y, const Sheet& to);

}  // namespace ql
