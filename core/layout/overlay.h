#pragma once

#include "core/layout/difference.h"
#include "core/layout/drawing.h"

namespace ql::layout {

/// A colour for each scheme.
struct Ink {
  Rgb light;
  Rgb dark;

  static constexpr Ink of(std::uint32_t light, std::uint32_t dark) { return {Rgb::of(light), Rgb::of(dark)}; }
  Rgb in(Scheme scheme) const { return scheme == Scheme::Light ? light : dark; }
  /// For text on this colour.
  Ink contrasting() const { return {textColorOn(light), textColorOn(dark)}; }
  bool operator==(const Ink&) const = default;
};
Ink errorInk(double sqnrDb);

enum class ColorMode : std::uint8_t {
  AccumulatedError,
  OwnError,
  Precision,
  Difference,
  Share,
  OnDevice,
  DeviceToFile
};
/// True where the last two have figures to show.
bool hasDeviceFigures(const Comparison& comparison);

struct Mark {
  Ink ink;
  std::string text;
  double rank = 0;  ///< The lowest one stands for a group.
};

/// What is painted over a drawing. It is kept apart, so that no card moves when figures arrive.
struct Overlay {
  ColorMode mode = ColorMode::Precision;
  std::vector<Mark> marks;
  // Places in `marks`, or kNone.
  ById<NodeId, int> ofNode;
  std::vector<int> ofCard;       ///< That of its own operator.
  std::vector<int> worstOfCard;  ///< Its segments included.
  std::vector<int> worstOfScope;

  /// By card: the layer of its operator, input or output, or kNone.
  std::vector<int> layerOfCard;
  /// By card: that of its layer, or else its own.
  std::vector<std::string> names;
  /// By card: the type and shape of its result, each empty where unknown.
  std::vector<std::string> types;
  std::vector<std::string> shapes;

  const Mark* mark(int index) const { return index == kNone ? nullptr : &marks[index]; }
};

/// What is known of the pair that a drawing is one side of. Without it, only precision gives marks.
struct Measured {
  const Comparison* comparison = nullptr;
  const Difference* difference = nullptr;  ///< Needed for ColorMode::Difference.
  Side side = Side::Reference;
};

Overlay makeOverlay(const Drawing& drawing, ColorMode mode, const Measured& measured);

/// The colours of a mode that do not lie on the error scale.
std::vector<LegendStop> legendOf(ColorMode mode, Scheme scheme);

}  // namespace ql::layout
