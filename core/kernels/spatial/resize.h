#pragma once

#include "core/tensor/tensor.h"

namespace ql {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

/// Where element i of the result lies in the input.
enum class Coordinates : std::uint8_t {
  HalfPixel,           ///< (i + 0.5) / scale - 0.5
  HalfPixelSymmetric,  ///< The same, centred when the scaled length is not whole.
  PytorchHalfPixel,    ///< As HalfPixel, but 0 for a result of length 1.
  AlignCorners,        ///< The first and last elements of both coincide.
  Asymmetric,          ///< i / scale
  PixelCentre,         ///< (i + 0.5) / scale
  CropAndResize,       ///< AlignCorners, on a part of the axis.
};

enum class NearestRule : std::uint8_t { RoundTieDown, RoundTieUp, Floor, Ceil };

/// TensorFlow's bilinear modes are Asymmetric, AlignCorners and, for half_pixel_centers, HalfPixel.
/// Its nearest ones are Asymmetric with Floor, AlignCorners with RoundTieUp, and PixelCentre with Floor.
struct ResizeOptions {
  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  NearestRule nearest = NearestRule::RoundTieDown;
  double cubicCoefficient = -0.75;
  bool excludeOutside = false;  ///< Taps outside the input get no weight, where otherwise the edge repeats.
  bool antialias = false;       ///< Widens the filter when shrinking.
  double extrapolation = 0;     ///< What CropAndResize gives outside the input.
};

struct ResizedAxis {
  int axis = 0;
  std::int64_t length = 0;
  double scale = 0;  ///< 0 stands for the ratio of the lengths.
  double cropBegin = 0;
  double cropEnd = 1;
};

/// Nearest copies elements of any type. The others interpolate in float, and round integers to nearest.
Tensor resize(const Tensor& x, const std::vector<ResizedAxis>& axes, const ResizeOptions& options);

/// The weight of a tap at `distance` under Keys' cubic filter with coefficient `a`.
double cubicWeight(double distance, double a);

}  // namespace ql
