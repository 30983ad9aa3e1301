#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace ql {

/// How an image becomes an input: value = (pixel / 255 * pixelRange - mean) / deviation.
struct ImagePreparation {
  enum class Fit : std::uint8_t {
    Stretch,
    Crop,  ///< Keeps the proportions, and cuts the centre out.
    Pad,   ///< Keeps the proportions, and fills the rest with grey.
  };
  enum class Filter : std::uint8_t { Bilinear, Bicubic, Nearest };

  Fit fit = Fit::Stretch;
  /// How much of the resized image a crop keeps: 0.875 resizes to 256 for a crop of 224.
  double cropShare = 1;
  Filter filter = Filter::Bilinear;
  bool bgr = false;
  double pixelRange = 1;
  std::array<double, 3> mean{0, 0, 0};  ///< In the order in which the model gets the channels.
  std::array<double, 3> deviation{1, 1, 1};

  bool operator==(const ImagePreparation&) const = default;
};

/// How much of a preparation the user chose. The rest is taken from the range of the quantized input.
enum class ImageChoice : std::uint8_t {
  None,
  Size,  ///< How pictures are resized and their channels ordered, but not their values.
  All,
};

struct ImagePreset {
  std::string_view name;
  const char* title;  ///< For tr().
  ImagePreparation preparation;
};

/// The first is the default.
std::span<const ImagePreset> imagePresets();
/// Null for settings that are no preset's.
const ImagePreset* presetOf(const ImagePreparation& preparation);

/// Throws when the settings contradict each other.
void checkPreparation(const ImagePreparation& preparation);

}  // namespace ql
