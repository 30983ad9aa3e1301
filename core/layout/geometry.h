#pragma once

#include <algorithm>
#include <vector>

namespace ql::layout {

/// In pixels at full size, with y growing downwards.
struct Point {
  double x = 0;
  double y = 0;
  bool operator==(const Point&) const = default;
};

struct Rect {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
  Point center() const { return {x + width / 2, y + height / 2}; }
  bool contains(Point point) const {
    return point.x >= x && point.x <= right() && point.y >= y && point.y <= bottom();
  }
  bool intersects(const Rect& other) const {
    return y < other.bottom() && other.y < bottom() && x < other.right() && other.x < right();
  }
  Rect grown(double sideways, double upAndDown) const {
    return {x - sideways, y - upAndDown, width + 2 * sideways, height + 2 * upAndDown};
  }
  Rect united(const Rect& other) const {
    const double left = std::min(x, other.x);
    const double top = std::min(y, other.y);
    return {left, top, std::max(right(), other.right()) - left, std::max(bottom(), other.bottom()) - top};
  }
  bool operator==(const Rect&) const = default;
};

/// Each point is joined to the next by a cubic curve that leaves and arrives vertically, with both control
/// points at half the height. So a step never leaves the rectangle that its two points span.
using Route = std::vector<Point>;

}  // namespace ql::layout
