#pragma once

#include "core/layout/geometry.h"
#include "core/layout/scopes.h"

namespace ql::layout {

/// A drawing with some of its scopes closed, laid out.
struct Scene {
  /// A card, or a closed scope in place of its cards.
  struct Item {
    Rect rect;
    int card = kNone;
    int scope = kNone;
    /// The card whose result labels the edges that leave; kNone where none leaves, or those of several do.
    int outlet = kNone;
  };
  struct Wire {
    int edge = kNone;
    int from = kNone;  ///< Items.
    int to = kNone;
    Route route;
    Rect bounds;
  };
  /// Surrounds an open scope. One whose cards lie among other cards has none.
  struct Frame {
    Rect rect;
    int scope = kNone;
  };

  std::shared_ptr<const Drawing> drawing;
  std::vector<Item> items;
  std::vector<Wire> wires;
  std::vector<Frame> frames;  ///< Outer ones first.
  std::vector<int> itemOfCard;
  Rect bounds;

  /// The innermost open scope around an item, or kNone.
  int scopeAround(int item) const;
  int itemAt(Point point) const;
  /// The scene must have an item.
  int itemNearest(Point point) const;
  /// The frame whose title lies there, or kNone.
  int frameAt(Point point) const;
};

/// Calls throwIfCancelled() as it goes.
Scene layOut(std::shared_ptr<const Drawing> drawing, const Folding& folding);

enum class Direction : std::uint8_t { Up, Down, Left, Right };

/// Where an arrow key leads: up and down along the nearest edge, sideways within the row. kNone at an end.
int neighbourOf(const Scene& scene, int item, Direction direction);

}  // namespace ql::layout
