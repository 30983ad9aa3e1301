#include "core/layout/scene.h"

#include <cmath>
#include <numeric>
#include <set>

#include "core/layout/arrange.h"
#include "core/layout/metrics.h"

namespace ql::layout {
namespace {

constexpr double kMargin = 20;

class Stager {
 public:
  Stager(Scene& scene, const Folding& folding)
      : scene_(scene), drawing_(*scene.drawing), open_(folding.openScopesOf(drawing_)) {}

  void run() {
    addItems();
    addWires();
    std::vector<Link> links;
    links.reserve(scene_.wires.size());
    for (const Scene::Wire& wire : scene_.wires) links.push_back({wire.from, wire.to});
    Arrangement arrangement = arrange(boxes(), links);
    for (int item = 0; item < scene_.items.size(); ++item) scene_.items[item].rect = arrangement.boxes[item];
    for (int index = 0; index < scene_.wires.size(); ++index) {
      Scene::Wire& wire = scene_.wires[index];
      wire.route = std::move(arrangement.routes[index]);
      wire.bounds = {wire.route[0].x, wire.route[0].y};
      for (const Point point : wire.route) wire.bounds = wire.bounds.united({point.x, point.y});
      wire.bounds = wire.bounds.grown(4, 4);
    }
    addFrames();
    measure();
  }

 private:
  int parentOf(int scope) const { return drawing_.scopes[scope].parent; }

  int scopeAround(int item) const { return scene_.scopeAround(item); }
  bool liesIn(int item, int scope) const { return drawing_.liesIn(scopeAround(item), scope); }

  void addItems() {
    std::vector<int> itemOfScope(drawing_.scopes.size(), kNone);
    for (int card = 0; card < drawing_.cards.size(); ++card) {
      int closed = kNone;
      for (int scope = drawing_.cards[card].scope; scope != kNone && !open_[scope]; scope = parentOf(scope))
        closed = scope;
      int item = closed == kNone ? kNone : itemOfScope[closed];
      if (item == kNone) {
        item = static_cast<int>(scene_.items.size());
        scene_.items.push_back({.card = closed == kNone ? card : kNone, .scope = closed});
        if (closed != kNone) itemOfScope[closed] = item;
      }
      scene_.itemOfCard.push_back(item);
    }
  }

  void addWires() {
    std::set<std::pair<int, int>> joinedGroups;
    std::vector<bool> severalOutlets(scene_.items.size());
    for (int index = 0; index < drawing_.edges.size(); ++index) {
      const Edge& edge = drawing_.edges[index];
      const int from = scene_.itemOfCard[edge.from];
      const int to = scene_.itemOfCard[edge.to];
      if (from == to) continue;
      int& outlet = scene_.items[from].outlet;
      if (outlet != kNone && outlet != edge.from) severalOutlets[from] = true;
      outlet = severalOutlets[from] ? kNone : edge.from;
      const bool ofGroup = scene_.items[from].card == kNone || scene_.items[to].card == kNone;
      if (!ofGroup || joinedGroups.emplace(from, to).second) scene_.wires.push_back({index, from, to});
    }
  }

  // A frame needs room above the items where its scope is entered, and below those where it is left.
  std::vector<Box> boxes() const {
    std::vector<int> enteredFrames(scene_.items.size());
    for (int item = 0; item < scene_.items.size(); ++item) {
      for (int scope = scopeAround(item); scope != kNone; scope = parentOf(scope)) ++enteredFrames[item];
    }
    std::vector<int> leftFrames = enteredFrames;
    std::vector<bool> badgedInlet(scene_.items.size());
    const auto framesBetween = [&](int item, int other) {
      int count = 0;
      for (int scope = scopeAround(item); scope != kNone && !liesIn(other, scope); scope = parentOf(scope))
        ++count;
      return count;
    };
    for (const Scene::Wire& wire : scene_.wires) {
      enteredFrames[wire.to] = std::min(enteredFrames[wire.to], framesBetween(wire.to, wire.from));
      leftFrames[wire.from] = std::min(leftFrames[wire.from], framesBetween(wire.from, wire.to));
      if (!drawing_.edges[wire.edge].badges.empty()) badgedInlet[wire.to] = true;
    }

    std::vector<Box> result;
    for (int index = 0; index < scene_.items.size(); ++index) {
      const Scene::Item& item = scene_.items[index];
      const bool isCard = item.card != kNone;
      result.push_back(
          {.width = isCard ? widthOf(drawing_.cards[item.card]) : widthOf(drawing_.scopes[item.scope]),
           .height = isCard ? heightOf(drawing_.cards[item.card]) : metrics::kGroupHeight,
           .above = enteredFrames[index] * metrics::kFrameTitle + (badgedInlet[index] ? metrics::kLabel : 0),
           .below = leftFrames[index] * metrics::kFramePadding + metrics::kLabel});
    }
    return result;
  }

  void addFrames() {
    std::vector<std::optional<Rect>> extents(drawing_.scopes.size());
    const auto include = [&](int scope, const Rect& rect) {
      if (scope != kNone) extents[scope] = extents[scope] ? extents[scope]->united(rect) : rect;
    };
    for (int item = 0; item < scene_.items.size(); ++item) {
      Rect rect = scene_.items[item].rect;
      rect.height += metrics::kLabel - 4;
      include(scopeAround(item), rect);
    }
    for (const Scene::Wire& wire : scene_.wires) {
      if (drawing_.edges[wire.edge].badges.empty()) continue;
      include(scopeAround(wire.to), {wire.route.back().x, wire.route.back().y - metrics::kLabel});
    }

    std::vector<int> downwards(scene_.items.size());
    std::iota(downwards.begin(), downwards.end(), 0);
    std::ranges::sort(downwards, {}, [&](int item) { return scene_.items[item].rect.y; });
    for (int scope = static_cast<int>(extents.size()) - 1; scope >= 0; --scope) {
      if (!extents[scope]) continue;
      Rect frame = extents[scope]->grown(metrics::kFramePadding, metrics::kFramePadding);
      frame.y -= metrics::kFrameTitle - metrics::kFramePadding;
      frame.height += metrics::kFrameTitle - metrics::kFramePadding;
      const bool framed = !holdsStranger(frame, scope, downwards);
      if (framed) scene_.frames.push_back({frame, scope});
      include(parentOf(scope), framed ? frame : *extents[scope]);
    }
    std::ranges::reverse(scene_.frames);
  }

  bool holdsStranger(const Rect& frame, int scope, const std::vector<int>& downwards) const {
    constexpr double kTallestItem = 400;
    const Rect around = frame.grown(metrics::kFramePadding, 0);
    auto item = std::ranges::lower_bound(downwards, frame.y - kTallestItem, {},
                                         [&](int index) { return scene_.items[index].rect.y; });
    for (; item != downwards.end() && scene_.items[*item].rect.y < frame.bottom(); ++item) {
      if (scene_.items[*item].rect.intersects(around) && !liesIn(*item, scope)) return true;
    }
    return false;
  }

  void measure() {
    Rect& bounds = scene_.bounds;
    for (const Scene::Item& item : scene_.items) bounds = bounds.united(item.rect);
    for (const Scene::Wire& wire : scene_.wires) bounds = bounds.united(wire.bounds);
    for (const Scene::Frame& frame : scene_.frames) bounds = bounds.united(frame.rect);
    bounds = bounds.grown(kMargin, kMargin);
  }

  Scene& scene_;
  const Drawing& drawing_;
  std::vector<bool> open_;
};

}  // namespace

int Scene::scopeAround(int item) const {
  const Item& inner = items[item];
  return inner.card == kNone ? drawing->scopes[inner.scope].parent : drawing->cards[inner.card].scope;
}

int Scene::itemNearest(Point point) const {
  const auto distance = [&](const Item& item) {
    return std::abs(item.rect.center().y - point.y) + std::abs(item.rect.center().x - point.x) / 8;
  };
  return static_cast<int>(std::ranges::min_element(items, {}, distance) - items.begin());
}

int Scene::itemAt(Point point) const {
  const auto found = std::ranges::find_if(items, [&](const Item& item) { return item.rect.contains(point); });
  return found == items.end() ? kNone : static_cast<int>(found - items.begin());
}

int Scene::frameAt(Point point) const {
  const auto found = std::ranges::find_if(frames, [&](const Frame& frame) {
    return frame.rect.contains(point) && point.y < frame.rect.y + metrics::kFrameTitle;
  });
  return found == frames.end() ? kNone : static_cast<int>(found - frames.begin());
}

Scene layOut(std::shared_ptr<const Drawing> drawing, const Folding& folding) {
  Scene scene{.drawing = std::move(drawing)};
  Stager(scene, folding).run();
  return scene;
}

int neighbourOf(const Scene& scene, int item, Direction direction) {
  const Rect& start = scene.items[item].rect;
  int nearest = kNone;
  std::pair<double, double> least;
  const auto consider = [&](int candidate) {
    const Rect& rect = scene.items[candidate].rect;
    const std::pair distance{std::abs(rect.y - start.y), std::abs(rect.center().x - start.center().x)};
    if (nearest != kNone && distance >= least) return;
    nearest = candidate;
    least = distance;
  };
  if (direction == Direction::Up || direction == Direction::Down) {
    for (const Scene::Wire& wire : scene.wires) {
      if (direction == Direction::Down && wire.from == item) consider(wire.to);
      if (direction == Direction::Up && wire.to == item) consider(wire.from);
    }
    return nearest;
  }
  for (int candidate = 0; candidate < scene.items.size(); ++candidate) {
    const Rect& rect = scene.items[candidate].rect;
    if (rect.y == start.y && (direction == Direction::Left ? rect.x < start.x : rect.x > start.x))
      consider(candidate);
  }
  return nearest;
}

}  // namespace ql::layout
