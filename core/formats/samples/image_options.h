#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/formats/samples/image_preparation.h"

namespace ql {

/// Options of the command line as typed, by name: {"--fit", "crop"}. An empty value stands for none.
using OptionTexts = std::map<std::string, std::string>;

struct ImageOption {
  std::string name;
  std::string help;
};
std::vector<ImageOption> imageOptions();

/// Throws on a value that is not one of those on offer.
ImagePreparation parseImageOptions(const OptionTexts& given);
/// The fewest options that parse to `preparation`: a preset, or what differs from the default.
OptionTexts spellImageOptions(const ImagePreparation& preparation);

}  // namespace ql
