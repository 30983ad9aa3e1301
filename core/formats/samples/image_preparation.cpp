#include "core/formats/samples/image_preparation.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace ql {
namespace {

using Fit = ImagePreparation::Fit;

constexpr auto kPresets = std::to_array<ImagePreset>({
    {"unit", trLater("0 to 1"), {}},
    {"signed",
     trLater("-1 to 1 (MobileNet, Inception, ViT)"),
     {.mean = {0.5, 0.5, 0.5}, .deviation = {0.5, 0.5, 0.5}}},
    {"raw", trLater("0 to 255"), {.pixelRange = 255}},
    {"imagenet",
     trLater("ImageNet (torchvision)"),
     {.fit = Fit::Crop,
      .cropShare = 0.875,
      .mean = {0.485, 0.456, 0.406},
      .deviation = {0.229, 0.224, 0.225}}},
    {"caffe",
     trLater("Caffe (Keras ResNet, VGG)"),
     {.fit = Fit::Crop,
      .cropShare = 0.875,
      .bgr = true,
      .pixelRange = 255,
      .mean = {103.939, 116.779, 123.68}}},
    {"clip",
     trLater("CLIP"),
     {.fit = Fit::Crop,
      .filter = ImagePreparation::Filter::Bicubic,
      .mean = {0.481455, 0.457828, 0.408211},
      .deviation = {0.26863, 0.261303, 0.275777}}},
    {"yolo", trLater("YOLO (letterbox)"), {.fit = Fit::Pad}},
    {"centred", trLater("-128 to 127"), {.pixelRange = 255, .mean = {128, 128, 128}}},
});

}  // namespace

std::span<const ImagePreset> imagePresets() { return kPresets; }

const ImagePreset* presetOf(const ImagePreparation& preparation) {
  const auto found = std::ranges::find(kPresets, preparation, &ImagePreset::preparation);
  return found != kPresets.end() ? &*found : nullptr;
}

void checkPreparation(const ImagePreparation& preparation) {
  require(preparation.cropShare >= 0.1 && preparation.cropShare <= 1,
          "the share that a crop keeps must lie between 0.1 and 1, but is {:g}", preparation.cropShare);
  require(preparation.pixelRange == 1 || preparation.pixelRange == 255,
          "the pixel range must be 1 or 255, but is {:g}", preparation.pixelRange);
  for (const double deviation : preparation.deviation) {
    require(deviation > 0 && std::isfinite(deviation), "the deviation must be above 0, but is {:g}",
            deviation);
  }
  for (const auto& values : {preparation.mean, preparation.deviation}) {
    for (const double value : values) {
      require(std::abs(value) <= preparation.pixelRange * 2,
              "a mean or deviation of {:g} does not suit pixels from 0 to {:g}. Check the pixel range", value,
              preparation.pixelRange);
    }
  }
}

}  // namespace ql
