#include "core/kernels/spatial/window.h"

#include <algorithm>

#include "core/base/error.h"

namespace ql {

PlacedWindow completeWindow(const Window& window, const Shape& spatial) {
  PlacedWindow placed{window, spatial, {}};
  const auto complete = [&](Ints& list, std::int64_t least) {
    if (list.empty()) list.assign(spatial.size(), least);
    require(list.size() == spatial.size(), "{} values are given for {} axes", list.size(), spatial.size());
    for (const std::int64_t value : list) {
      require(value >= least && value < INT32_MAX, "a window cannot have a size, stride or padding of {}",
              value);
    }
  };
  require(!window.size.empty(), "the window has no size");
  complete(placed.size, 1);
  complete(placed.strides, 1);
  complete(placed.dilations, 1);
  complete(placed.before, 0);
  complete(placed.after, 0);
  return placed;
}

PlacedWindow placeWindow(const Window& window, const Shape& spatial) {
  PlacedWindow placed = completeWindow(window, spatial);
  for (std::size_t axis = 0; axis < spatial.size(); ++axis) {
    const std::int64_t stride = placed.strides[axis];
    if (window.padding != Padding::Explicit) {
      const std::int64_t length = (spatial[axis] + stride - 1) / stride;
      const std::int64_t total =
          std::max<std::int64_t>((length - 1) * stride + placed.reach(axis) - spatial[axis], 0);
      placed.before[axis] = window.padding == Padding::SameUpper ? total / 2 : total - total / 2;
      placed.after[axis] = total - placed.before[axis];
    }
    const std::int64_t room = spatial[axis] + placed.before[axis] + placed.after[axis] - placed.reach(axis);
    const std::int64_t slack = window.ceilMode ? stride - 1 : 0;
    require(room + slack >= 0, "a window of {} does not fit an axis of length {}", placed.reach(axis),
            spatial[axis]);
    std::int64_t length = (room + slack) / stride + 1;
    // Rounding up must not add a window that starts in the padding at the end.
    if (window.ceilMode && (length - 1) * stride >= spatial[axis] + placed.before[axis]) --length;
    placed.output.push_back(length);
  }
  placed.padding = Padding::Explicit;
  return placed;
}

Shape spatialShapeOf(const Shape& shape, Layout layout) {
  if (shape.size() < 3) fail("shape {} has no spatial axis", formatShape(shape));
  return layout == Layout::ChannelsFirst ? Shape(shape.begin() + 2, shape.end())
                                         : Shape(shape.begin() + 1, shape.end() - 1);
}

Shape shapeIn(Layout layout, std::int64_t batch, std::int64_t channels, const Shape& spatial) {
  Shape shape{batch};
  shape.insert(shape.end(), spatial.begin(), spatial.end());
  shape.insert(layout == Layout::ChannelsFirst ? shape.begin() + 1 : shape.end(), channels);
  return shape;
}

}  // namespace ql
