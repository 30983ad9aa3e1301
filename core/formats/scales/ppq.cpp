// PPQ's own JSON, and the ranges that it exports for TensorRT.
#include <cmath>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

Quantization readPpqRounding(const ForeignJson& config, const ForeignJson& values) {
  const ForeignJson& policy = config.at("policy");
  if (policy.value("FLOATING", false) || policy.value("DYNAMIC", false))
    refuse("PPQ's floating and dynamic policies are not supported");
  const double lowest = jsonNumber(config.at("quant_min"));
  const double highest = jsonNumber(config.at("quant_max"));
  Grid grid = gridOfWidth(config.at("bit_width"), lowest < 0);
  require(lowest < highest, "attribute '{}' is out of range", "quant_max");
  grid.lowest = std::clamp(lowest, grid.lowest, grid.highest - 1);
  grid.highest = std::clamp(highest, grid.lowest + 1, grid.highest);
  const ForeignJson& owner = config.at("dominator");
  const ForeignJson& value = values.at(owner.is_string() ? owner.get<std::string>() : owner.dump());
  return {grid, jsonNumbers(value.at("scale")), jsonNumbers(value.at("zero_point"))};
}

SideFile readPpq(const SideContent& content) {
  SideFile file{.title = "PPQ"};
  for (const auto& node : content.json["configs"].items()) {
    for (const auto& tensor : node.value().items()) {
      inJson(tr("entry '{}'", tensor.key()), [&] {
        // An overlapped tensor is rounded elsewhere, and the other states are switched off.
        const std::string state = tensor.value().at("state").get<std::string>();
        if (state != "ACTIVATED" && state != "PASSIVE" && !state.ends_with("BAKED")) return;
        file.entries.push_back({.name = tensor.key(),
                                .node = node.key(),
                                .quantization = readPpqRounding(tensor.value(), content.json["values"])});
      });
    }
  }
  return file;
}

SideFile readPpqRanges(const SideContent& content) {
  SideFile file{.title = "PPQ", .scheme = SideFile::Scheme::TensorRt};
  for (const auto& item : content.json["act_quant_info"].items()) {
    inJson(tr("entry '{}'", item.key()),
           [&] { file.entries.push_back(symmetricEntry(item.key(), jsonNumber(item.value()) / INT8_MAX)); });
  }
  return file;
}

}  // namespace

SideFormat ppqFormat() {
  return {[](const SideContent& content) {
            return content.json.contains("configs") && content.json.contains("values");
          },
          readPpq};
}

SideFormat ppqRangesFormat() {
  return {[](const SideContent& content) { return content.json.contains("act_quant_info"); }, readPpqRanges};
}

}  // namespace ql
