// ncnn's table: for each layer, the reciprocals of its weights' steps and of its input's.
#include <cmath>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

constexpr std::string_view kNcnnWeights = "_param_0";

bool recognizesNcnnTable(const SideContent& content) {
  const std::size_t space = content.text.find_first_of(" \n");
  return space != std::string_view::npos && content.text.substr(0, space).ends_with(kNcnnWeights);
}

ScaleEntry readNcnnLine(std::string_view line) {
  std::string_view name = line.substr(0, line.find(' '));
  std::vector<float> steps;
  for (std::size_t start = line.find_first_not_of(' ', name.size()); start != std::string_view::npos;) {
    const std::string_view word = line.substr(start, line.find(' ', start) - start);
    const auto multiplier = parseDecimal(word);
    require(multiplier.has_value(), "'{}' is not a number", word);
    // A channel of zeros has the multiplier 0 or infinity, and any step serves it.
    steps.push_back(std::isnormal(*multiplier) ? static_cast<float>(1 / *multiplier) : 1);
    start = line.find_first_not_of(' ', start + word.size());
  }
  require(!steps.empty(), "a name and a number are expected");
  const bool ofWeights = name.ends_with(kNcnnWeights);
  if (ofWeights) name.remove_suffix(kNcnnWeights.size());
  return {.name = std::string(name),
          .subject = ofWeights ? ScaleEntry::Subject::WeightsOfNode : ScaleEntry::Subject::InputOfNode,
          .quantization = Quantization{{.lowest = -INT8_MAX, .tie = Tie::AwayFromZero}, Tensor::list(steps)}};
}

SideFile readNcnnTable(const SideContent& content) {
  SideFile file{.title = "ncnn table"};
  forEachTextLine(content.text, [&](std::string_view line) { file.entries.push_back(readNcnnLine(line)); });
  return file;
}

}  // namespace

SideFormat ncnnTableFormat() { return {recognizesNcnnTable, readNcnnTable}; }

}  // namespace ql
