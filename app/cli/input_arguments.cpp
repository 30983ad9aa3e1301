#include "app/cli/input_arguments.h"

#include <QRegularExpression>

#include <algorithm>

#include "core/base/error.h"

namespace ql {
namespace {

using Choices = std::vector<std::string>;

// In the order of the enumerations.
const Choices kFits{"stretch", "crop", "pad"};
const Choices kFilters{"bilinear", "bicubic", "nearest"};
const Choices kChannelOrders{"rgb", "bgr"};

Choices presetNames() {
  Choices names;
  for (const ImagePreset& preset : imagePresets()) names.emplace_back(preset.name);
  return names;
}

std::size_t choose(const char* option, const std::string& given, const Choices& choices) {
  const auto found = std::ranges::find(choices, QString::fromStdString(given).toLower().toStdString());
  require(found != choices.end(), "{} takes one of {}, but got '{}'", option, join(choices, ", "), given);
  return found - choices.begin();
}

std::array<double, 3> perChannel(const char* option, const std::string& given) {
  const QStringList parts =
      QString::fromStdString(given).split(QRegularExpression(R"([\s,;\[\]()]+)"), Qt::SkipEmptyParts);
  bool valid = parts.size() == 1 || parts.size() == 3;
  std::array<double, 3> values{};
  for (qsizetype channel = 0; valid && channel < 3; ++channel)
    values[channel] = parts[channel % parts.size()].toDouble(&valid);
  require(valid, "{} takes one number or three, such as 0.485,0.456,0.406, but got '{}'", option, given);
  return values;
}

}  // namespace

void InputArguments::declare(Arguments& arguments) {
  arguments.option(
      "--inputs", options_.path,
      "An .npz, .npy, .bin or image, or a folder of them or of test_data_set_N; generated if left out");
  arguments.option("--labels", options_.labels,
                   "The samples' classes, as text, CSV or .npy, for each model's accuracy");
  arguments.namedNumbers("--dim", options_.dimensions,
                         "The length of a free dimension, for generated, raw and image inputs");
  arguments.option("--preset", preset_, "How images are prepared: " + join(presetNames(), ", "));
  arguments.option("--fit", fit_, "How images reach the model's size: " + join(kFits, ", "));
  arguments.option("--crop-share", cropShare_, "What a crop keeps: 0.875 resizes to 256 for a crop of 224");
  arguments.option("--filter", filter_, "How images are resized: " + join(kFilters, ", "));
  arguments.option("--channels", channels_, "The order of the colours: " + join(kChannelOrders, ", "));
  arguments.option("--pixel-range", pixelRange_, "What white is before --mean and --std apply: 1 or 255");
  arguments.option("--mean", mean_, "Subtracted from the pixels: one number, or three with commas");
  arguments.option("--std", deviation_,
                   "What the pixels are then divided by: one number, or three with commas");
}

InputOptions InputArguments::options() const {
  InputOptions options = options_;
  ImagePreparation& images = options.images;
  if (!preset_.empty()) images = imagePresets()[choose("--preset", preset_, presetNames())].preparation;
  if (cropShare_) {
    images.fit = ImagePreparation::Fit::Crop;
    images.cropShare = *cropShare_;
  }
  if (!fit_.empty()) images.fit = static_cast<ImagePreparation::Fit>(choose("--fit", fit_, kFits));
  if (!filter_.empty())
    images.filter = static_cast<ImagePreparation::Filter>(choose("--filter", filter_, kFilters));
  if (!channels_.empty()) images.bgr = choose("--channels", channels_, kChannelOrders) == 1;
  if (!mean_.empty()) images.mean = perChannel("--mean", mean_);
  if (!deviation_.empty()) images.deviation = perChannel("--std", deviation_);
  images.pixelRange = pixelRange_.value_or(images.pixelRange);
  require(images == ImagePreparation{} || holdsImages(options.path),
          "the options that prepare images apply only when --inputs is an image or a folder of images");
  return options;
}

}  // namespace ql
