// vai_q_pytorch's quant_info.json: bits and positions, under PyTorch's names.
#include <cmath>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

Quantization readFixPosition(const ForeignJson& given, Tie tie) {
  const Tensor pair = jsonNumbers(given);
  require(pair.size() == 2 && std::abs(pair.at(1)) <= 127, "a width and a position are expected");
  Quantization result{gridOfWidth(pair.at(0), true),
                      Tensor::scalar(static_cast<float>(std::exp2(-pair.at(1))))};
  result.grid.tie = tie;
  return result;
}

std::string withoutNetworkName(const std::string& name) {
  const std::size_t colons = name.find("::");
  return colons == std::string::npos ? name : name.substr(colons + 2);
}

/// "Net/Block[stem]/Conv2d[0]/input.3" is a result of "stem.0".
std::string modulePathIn(const std::string& name) {
  std::vector<std::string> parts;
  for (std::size_t open = name.find('['); open != std::string::npos; open = name.find('[', open + 1))
    parts.push_back(name.substr(open + 1, name.find_first_of("[]", open + 1) - open - 1));
  return join(parts, ".");
}

ScaleEntry entryOfVitisOutput(const std::string& name) {
  using enum ScaleEntry::Subject;
  if (name.find('/') == std::string::npos) return {.name = name};
  return {.name = modulePathIn(name), .subject = ResultOfModule};
}

SideFile readVitisQuantInfo(const SideContent& content) {
  SideFile file{
      .title = "Vitis quant_info",
      .caveat = tr("Vitis AI equalizes weights and corrects biases before it chooses these positions, so "
                   "they may not suit the float model, and the figures are an estimate. Its exported "
                   "_int.onnx has the real ones.")};
  for (const bool ofParameters : {true, false}) {
    for (const auto& item : content.json[ofParameters ? "param" : "output"].items()) {
      inJson(tr("entry '{}'", item.key()), [&] {
        const std::string name = withoutNetworkName(item.key());
        ScaleEntry& entry =
            file.entries.emplace_back(ofParameters ? ScaleEntry{name} : entryOfVitisOutput(name));
        entry.quantization = readFixPosition(item.value(), ofParameters ? Tie::AwayFromZero : Tie::Up);
      });
    }
  }
  return file;
}

}  // namespace

SideFormat vitisQuantInfoFormat() {
  return {[](const SideContent& content) {
            return content.json.contains("param") && content.json.contains("output") &&
                   content.json["param"].is_object();
          },
          readVitisQuantInfo};
}

}  // namespace ql
