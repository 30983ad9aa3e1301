// AIMET's encodings up to version 0.6.1, and QNN's overrides, which have the same shape.
#include <cmath>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

constexpr std::array kEncodingParts{"activation_encodings", "param_encodings"};

bool recognizesEncodingsByName(const SideContent& content) {
  return std::ranges::any_of(kEncodingParts, [&](const char* part) {
    return content.json.contains(part) && content.json[part].is_object();
  });
}

bool saysSymmetric(const ForeignJson& channel) {
  const ForeignJson given = channel.value("is_symmetric", ForeignJson(false));
  return given == true || given == "True" || given == "true";
}

/// The scale and the offset, from the range where they are left out. QNN moves a range until it holds zero.
std::pair<double, double> scaleAndOffsetOf(const ForeignJson& channel, double steps) {
  if (channel.contains("scale") && channel.contains("offset") && jsonNumber(channel["scale"]) != 0)
    return {jsonNumber(channel["scale"]), jsonNumber(channel["offset"])};
  const double low = std::min(jsonNumber(channel.at("min")), 0.0);
  const double high = std::max(jsonNumber(channel.at("max")), 0.0);
  const double half = (steps + 1) / 2;
  if (saysSymmetric(channel)) return {std::max(-low / half, high / (half - 1)), -half};
  const double scale = (high - low) / steps;
  return {scale, scale > 0 ? std::round(low / scale) : 0};
}

std::optional<Quantization> readChannels(const ForeignJson& given) {
  const ForeignJson channels = given.is_array() ? given : ForeignJson::array({given});
  const ForeignJson& first = channels.at(0);
  const ForeignJson bits = first.value("bitwidth", ForeignJson(8));
  if (first.value("dtype", "int") == "float") return floatOfWidth(bits);
  const Grid grid = gridOfWidth(bits, false);
  if (!first.contains("scale") && !first.contains("max")) return Quantization{grid};
  std::vector<float> scales;
  std::vector<float> offsets;
  for (const ForeignJson& channel : channels) {
    const auto [scale, offset] = scaleAndOffsetOf(channel, grid.highest);
    scales.push_back(static_cast<float>(scale));
    offsets.push_back(static_cast<float>(offset));
  }
  return fromOffsets(bits, saysSymmetric(first), Tensor::list(scales), Tensor::list(offsets));
}

SideFile readEncodingsByName(const SideContent& content) {
  const bool ofAimet = content.json.contains("version");
  SideFile file{.title = ofAimet ? "AIMET encodings" : "QNN overrides", .roundsUnsignedCodes = ofAimet};
  for (const char* part : kEncodingParts) {
    if (!content.json.contains(part)) continue;
    for (const auto& item : content.json[part].items()) {
      inJson(tr("entry '{}'", item.key()), [&] {
        file.entries.push_back({.name = item.key(), .quantization = readChannels(item.value())});
      });
    }
  }
  return file;
}

ForeignJson spellChannels(const std::optional<Quantization>& given) {
  if (!given || given->grid.codeType == DType::Float16)
    return ForeignJson::array({{{"bitwidth", given ? 16 : 32}, {"dtype", "float"}}});
  if (isFloat(given->grid.codeType) || given->grid.blockSize > 0)
    refuse("this file can state only integers and float16, for a tensor or for each channel");
  const int bits = given->grid.bits();
  const std::vector<double> offsets = offsetsOf(*given);
  const char* symmetric = hasCentredZero(*given) ? "True" : "False";
  ForeignJson channels = ForeignJson::array();
  for (std::size_t index = 0; index < offsets.size(); ++index) {
    const double scale = given->scale.at(static_cast<std::int64_t>(index));
    channels.push_back({{"bitwidth", bits},
                        {"dtype", "int"},
                        {"is_symmetric", symmetric},
                        {"max", (std::ldexp(1.0, bits) - 1 + offsets[index]) * scale},
                        {"min", offsets[index] * scale},
                        {"offset", std::llround(offsets[index])},
                        {"scale", scale}});
  }
  return channels;
}

std::string rewriteEncodingsByName(const SideContent& content, const std::vector<ScaleEntry>& changed) {
  ForeignJson json = content.json;
  for (const ScaleEntry& entry : changed) {
    const auto* part = std::ranges::find_if(kEncodingParts, [&](const char* each) {
      return json.contains(each) && json[each].contains(entry.name);
    });
    require(part != kEncodingParts.end(), "there is no entry '{}'", entry.name);
    // AIMET leaves out what stays float. QNN's converter would calibrate that.
    if (!entry.quantization && json.contains("version")) {
      json[*part].erase(entry.name);
    } else {
      json[*part][entry.name] =
          inContext(tr("entry '{}'", entry.name), [&] { return spellChannels(entry.quantization); });
    }
  }
  return json.dump(4) + '\n';
}

}  // namespace

SideFormat encodingsByNameFormat() {
  return {recognizesEncodingsByName, readEncodingsByName, rewriteEncodingsByName};
}

}  // namespace ql
