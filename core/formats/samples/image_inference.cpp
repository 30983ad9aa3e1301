#include "core/formats/samples/image_inference.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace ql {
namespace {

using ValueRange = std::pair<double, double>;

/// Calibration pictures need not hold black and white, and a moving average or a percentile clips.
constexpr double kLargestMisfit = 0.4;

ValueRange rangeGivenBy(const ImagePreparation& preparation, bool symmetric) {
  ValueRange range{0, 0};
  for (std::size_t channel = 0; channel < preparation.mean.size(); ++channel) {
    const double black = -preparation.mean[channel] / preparation.deviation[channel];
    range.first = std::min(range.first, black);
    range.second = std::max(range.second, black + preparation.pixelRange / preparation.deviation[channel]);
  }
  const double reach = std::max(-range.first, range.second);
  return symmetric ? ValueRange{-reach, reach} : range;
}

/// 0 for the same range, and about 0.7 for one that is half or twice as wide.
double misfitOf(const ValueRange& given, const ValueRange& expected) {
  const double width = given.second - given.first;
  const double expectedWidth = expected.second - expected.first;
  return std::abs(std::log(width / expectedWidth)) +
         std::abs(given.first / width - expected.first / expectedWidth);
}

ImagePreparation withValuesOf(const ImagePreparation& values, ImagePreparation size) {
  size.bgr = size.bgr || values.bgr;
  size.pixelRange = values.pixelRange;
  size.mean = values.mean;
  size.deviation = values.deviation;
  return size;
}

}  // namespace

InferredPreparation inferPreparation(const InputOptions& options, const std::string& input) {
  if (options.imageChoice == ImageChoice::All) return {options.images};
  const auto taking = [&](const ImagePreset& preset) {
    return options.imageChoice == ImageChoice::Size ? withValuesOf(preset.preparation, options.images)
                                                    : preset.preparation;
  };
  const auto known = options.expectedRanges.find(input);
  if (known == options.expectedRanges.end() || !(known->second.first < known->second.second)) {
    return {taking(imagePresets().front()),
            {{.text = tr("The pictures are scaled from 0 to 1, as no range at the input shows what the model "
                         "takes. Figures hold only if it was trained that way; otherwise choose a preset."),
              .warns = true}}};
  }
  const auto [lowest, highest] = known->second;
  const auto misfit = [&](const ImagePreset& preset) {
    return misfitOf(rangeGivenBy(preset.preparation, options.symmetricRanges), known->second);
  };
  const ImagePreset& best = *std::ranges::min_element(imagePresets(), {}, misfit);
  const std::string said =
      tr("The quantized input expects {:.4g} to {:.4g}, so the pictures are prepared as {}: "
         "the preset '{}'.",
         lowest, highest, tr(best.title), best.name);
  std::string doubt;
  if (misfit(best) > kLargestMisfit) {
    doubt = tr("That is the nearest, but none fits. Choose how the pictures are prepared.");
  } else if (options.symmetricRanges && rangeGivenBy(best.preparation, false) == ValueRange{0, 1}) {
    doubt = tr("The model's ranges are symmetric, so the preset 'signed' fits as well. Choose one.");
  }
  return {taking(best), {{.text = doubt.empty() ? said : said + ' ' + doubt, .warns = !doubt.empty()}}};
}

}  // namespace ql
