#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/formats/samples/samples.h"

namespace ql {

/// Options of the command line as typed, by name: {"--fit", "crop"}. An empty value stands for none.
using OptionTexts = std::map<std::string, std::string>;

struct PreparationOption {
  std::string name;
  std::string help;
};
std::vector<PreparationOption> preparationOptions();

/// Sets `images`, `imageChoice` and `sounds`. Throws on a value that is not one of those on offer.
void parsePreparation(const OptionTexts& given, InputOptions& inputs);
/// The fewest options that prepare pictures and sounds so again: a preset, or what differs from the default.
OptionTexts spellPreparation(const InputOptions& inputs);

}  // namespace ql
