#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/stats/error_figures.h"

/// The colours that carry meaning, shared by graphs, tables, charts and reports.
namespace ql {

struct Rgb {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  /// From 0xRRGGBB.
  static constexpr Rgb of(std::uint32_t packed) {
    return {static_cast<std::uint8_t>(packed >> 16), static_cast<std::uint8_t>(packed >> 8),
            static_cast<std::uint8_t>(packed)};
  }
  /// 0xRRGGBB, which QColor takes.
  constexpr std::uint32_t packed() const { return red << 16 | green << 8 | blue; }
  /// "#rrggbb".
  std::string hex() const;
  bool operator==(const Rgb&) const = default;
};

enum class Scheme : std::uint8_t { Light, Dark };

/// WCAG's contrast ratio, from 1 to 21.
double contrastBetween(Rgb first, Rgb second);
/// Black or white, whichever reads better on `background`.
Rgb textColorOn(Rgb background);

/// The error scale ends here; figures beyond take the colour of the end.
constexpr double kWorstScaleDb = 0;
constexpr double kBestScaleDb = 50;

/// The worse the error, the more its colour stands out from the scheme's background, so the scale reads
/// without hue. +infinity is "exact", -infinity "not finite" and NaN "not measured", as in formatDecibels().
Rgb errorColor(double sqnrDb, Scheme scheme);
inline Rgb errorColor(const ErrorFigures& error, Scheme scheme) { return errorColor(error.rank(), scheme); }

struct LegendStop {
  std::string label;
  Rgb color;
};
/// Evenly spaced, from worst to best. The scale is linear in RGB between them.
std::vector<LegendStop> errorScaleStops(Scheme scheme);
/// "not finite", "exact" and "not measured".
std::vector<LegendStop> errorSpecialStops(Scheme scheme);

enum class Family : std::uint8_t {
  Layer,  ///< Convolutions, matrix products, attention and recurrent cells.
  Activation,
  Normalization,
  Pool,  ///< And reductions.
  Arithmetic,
  Shape,  ///< Moves values, or selects some.
  Quantization,
  Control,
  Other,
};
constexpr int kFamilyCount = static_cast<int>(Family::Other) + 1;

/// `op` as ONNX, TensorFlow Lite or TensorFlow spells it. A quantized operator is in its float twin's family.
Family familyOf(std::string_view op);
/// Dark and muted in both schemes: it takes white text, and leaves bright colours to errors and selection.
Rgb familyColor(Family family, Scheme scheme);

}  // namespace ql
