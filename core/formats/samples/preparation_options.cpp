#include "core/formats/samples/preparation_options.h"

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

Choices levelNames() {
  Choices names;
  for (const auto& level : SoundPreparation::kLevelWords) names.emplace_back(level.word);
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

double number(const char* option, const std::string& given) {
  bool valid = false;
  const double value = QString::fromStdString(given).toDouble(&valid);
  require(valid, "{} takes a number, but got '{}'", option, given);
  return value;
}

std::int64_t sampleRate(const char* option, const std::string& given) {
  const std::int64_t rate = QString::fromStdString(given).toLongLong();
  require(rate > 0 && rate <= SoundPreparation::kHighestRate,
          "{} takes a number of Hz, such as 16000, but got '{}'", option, given);
  return rate;
}

std::string spell(const std::array<double, 3>& values) {
  return fmt::format("{},{},{}", values[0], values[1], values[2]);
}

ImageChoice choiceMadeBy(const OptionTexts& given) {
  const Choices ofValues{"--preset", "--pixel-range", "--mean", "--std"};
  const Choices ofSize{"--fit", "--crop-share", "--filter", "--channels"};
  ImageChoice choice = ImageChoice::None;
  for (const auto& [option, text] : given) {
    if (text.empty()) continue;
    if (std::ranges::count(ofValues, option) > 0) return ImageChoice::All;
    if (std::ranges::count(ofSize, option) > 0) choice = ImageChoice::Size;
  }
  return choice;
}

OptionTexts spellImages(const InputOptions& inputs) {
  const ImagePreparation& preparation = inputs.images;
  const ImagePreparation plain;
  if (preparation == plain && inputs.imageChoice == ImageChoice::None) return {};
  if (const ImagePreset* preset = presetOf(preparation)) return {{"--preset", std::string(preset->name)}};
  OptionTexts texts{{"--fit", kFits[static_cast<int>(preparation.fit)]}};
  if (preparation.cropShare != plain.cropShare)
    texts["--crop-share"] = fmt::format("{}", preparation.cropShare);
  if (preparation.filter != plain.filter) texts["--filter"] = kFilters[static_cast<int>(preparation.filter)];
  if (preparation.bgr) texts["--channels"] = kChannelOrders[1];
  if (preparation.pixelRange != plain.pixelRange)
    texts["--pixel-range"] = fmt::format("{}", preparation.pixelRange);
  if (preparation.mean != plain.mean) texts["--mean"] = spell(preparation.mean);
  if (preparation.deviation != plain.deviation) texts["--std"] = spell(preparation.deviation);
  if (inputs.imageChoice == ImageChoice::All && choiceMadeBy(texts) != ImageChoice::All)
    texts["--pixel-range"] = "1";
  return texts;
}

}  // namespace

std::vector<PreparationOption> preparationOptions() {
  return {
      {"--preset", "How images are prepared: " + join(presetNames(), ", ")},
      {"--fit", "How images reach the model's size: " + join(kFits, ", ")},
      {"--crop-share", "What a crop keeps: 0.875 resizes to 256 for a crop of 224"},
      {"--filter", "How images are resized: " + join(kFilters, ", ")},
      {"--channels", "The order of the colours: " + join(kChannelOrders, ", ")},
      {"--pixel-range", "What white is before --mean and --std apply: 1 or 255"},
      {"--mean", "Subtracted from the pixels: one number, or three with commas"},
      {"--std", "What the pixels are then divided by: one number, or three with commas"},
      {"--sample-rate", "The rate in Hz that sounds are resampled to (default: 16000)"},
      {"--waveform", "The level of sounds: " + join(levelNames(), ", ")},
  };
}

void parsePreparation(const OptionTexts& given, InputOptions& inputs) {
  const auto parse = [&](const char* option, const auto& parser, const auto&... choices) {
    const auto found = given.find(option);
    return found == given.end() || found->second.empty()
               ? std::nullopt
               : std::optional(parser(option, found->second, choices...));
  };
  ImagePreparation images = imagePresets()[parse("--preset", choose, presetNames()).value_or(0)].preparation;
  if (const auto share = parse("--crop-share", number)) {
    images.fit = ImagePreparation::Fit::Crop;
    images.cropShare = *share;
  }
  if (const auto fit = parse("--fit", choose, kFits)) images.fit = static_cast<ImagePreparation::Fit>(*fit);
  if (const auto filter = parse("--filter", choose, kFilters))
    images.filter = static_cast<ImagePreparation::Filter>(*filter);
  if (const auto order = parse("--channels", choose, kChannelOrders)) images.bgr = *order == 1;
  images.pixelRange = parse("--pixel-range", number).value_or(images.pixelRange);
  images.mean = parse("--mean", perChannel).value_or(images.mean);
  images.deviation = parse("--std", perChannel).value_or(images.deviation);
  inputs.images = images;
  inputs.imageChoice = choiceMadeBy(given);
  inputs.sounds = {
      .rate = parse("--sample-rate", sampleRate).value_or(0),
      .level = static_cast<SoundPreparation::Level>(parse("--waveform", choose, levelNames()).value_or(0))};
}

OptionTexts spellPreparation(const InputOptions& inputs) {
  OptionTexts texts = spellImages(inputs);
  if (inputs.sounds.rate > 0) texts["--sample-rate"] = std::to_string(inputs.sounds.rate);
  if (inputs.sounds.level != SoundPreparation::Level::Automatic)
    texts["--waveform"] = levelNames()[static_cast<int>(inputs.sounds.level)];
  return texts;
}

}  // namespace ql
