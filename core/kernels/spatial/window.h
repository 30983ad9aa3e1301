#pragma once

#include "core/tensor/layout.h"
#include "core/tensor/shape.h"

namespace ql {

/// The two "same" modes put an odd element of padding at the end, or at the start.
enum class Padding : std::uint8_t { Explicit, SameUpper, SameLower };

/// A window that slides over the spatial axes. Empty lists mean strides and dilations of 1 and no padding.
struct Window {
  Ints size;
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;
  Padding padding = Padding::Explicit;
  bool ceilMode = false;
};

/// A window on one input: every list is filled in, and the padding is explicit.
struct PlacedWindow : Window {
  Shape input;
  Shape output;

  std::int64_t reach(std::size_t axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
};

/// Fills in the defaults and checks the lists, leaving `output` empty.
PlacedWindow completeWindow(const Window& window, const Shape& spatial);
PlacedWindow placeWindow(const Window& window, const Shape& spatial);

/// The axes that are neither batch nor channels.
Shape spatialShapeOf(const Shape& shape, Layout layout);
Shape shapeIn(Layout layout, std::int64_t batch, std::int64_t channels, const Shape& spatial);

}  // namespace ql
