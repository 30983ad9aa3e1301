// AIMET's encodings from version 1.0.0 on, whose entries are lists of named objects.
#include <algorithm>
#include <cmath>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

using AimetParts = std::span<const char* const>;
constexpr std::array kVersion1Parts{"activation_encodings", "param_encodings"};
constexpr std::array kVersion2Parts{"encodings"};

bool hasNamedLists(const SideContent& content, AimetParts parts) {
  return content.json.contains("version") && std::ranges::any_of(parts, [&](const char* part) {
           return content.json.contains(part) && content.json[part].is_array();
         });
}

SideFile readNamedLists(const SideContent& content, AimetParts parts,
                        void (*read)(const ForeignJson&, ScaleEntry&)) {
  const std::string version = content.json["version"].get<std::string>();
  if (!version.starts_with("1.") && !version.starts_with("2."))
    refuse("version {} of AIMET's encodings is not supported", version);
  SideFile file{.title = "AIMET encodings", .roundsUnsignedCodes = true};
  for (const char* part : parts) {
    if (!content.json.contains(part)) continue;
    for (const ForeignJson& item : content.json[part]) {
      ScaleEntry& entry = file.entries.emplace_back(item.at("name").get<std::string>());
      inJson(tr("entry '{}'", entry.name), [&] { read(item, entry); });
    }
  }
  return file;
}

std::string rewriteNamedLists(const SideContent& content, AimetParts parts,
                              const std::vector<ScaleEntry>& changed,
                              void (*spell)(const Quantization&, ForeignJson&)) {
  ForeignJson json = content.json;
  for (const ScaleEntry& entry : changed) {
    bool found = false;
    for (const char* part : parts) {
      if (!json.contains(part)) continue;
      ForeignJson& list = json[part];
      const auto item = std::find_if(list.begin(), list.end(),
                                     [&](const auto& each) { return each.at("name") == entry.name; });
      if (item == list.end()) continue;
      found = true;
      if (!entry.quantization) {
        list.erase(item);
        continue;
      }
      *item = {{"name", entry.name}};
      inContext(tr("entry '{}'", entry.name), [&] { spell(*entry.quantization, *item); });
    }
    require(found, "there is no entry '{}'", entry.name);
  }
  return json.dump(4) + '\n';
}

std::int64_t aimetBlockSize(const ForeignJson& item) {
  const double size = jsonNumber(item.at("block_size"));
  require(size >= 1 && size <= INT32_MAX, "attribute '{}' is out of range", "block_size");
  return static_cast<std::int64_t>(size);
}

/// LPBQ: a block's step is a whole multiple of its channel's. `channelRuns` is false where the channel
/// changes with each factor.
Tensor lpbqSteps(const Tensor& channels, const Tensor& factors, bool channelRuns) {
  require(channels.size() > 0 && factors.size() % channels.size() == 0,
          "{} block scales do not fit {} channels", factors.size(), channels.size());
  Tensor steps = factors.clone();
  const std::int64_t blocks = factors.size() / channels.size();
  for (std::int64_t index = 0; index < steps.size(); ++index)
    steps.mutableValues<float>()[index] *=
        channels.values<float>()[channelRuns ? index / blocks : index % channels.size()];
  return steps;
}

void readVersion1(const ForeignJson& item, ScaleEntry& entry) {
  if (item.value("dtype", "INT") == "FLOAT") {
    entry.quantization = floatOfWidth(item.at("bw"));
    return;
  }
  const std::string kind = item.value("enc_type", "PER_TENSOR");
  const Tensor scales = jsonNumbers(item.at("scale"));
  if (kind == "LPBQ") {
    entry.quantization = {gridOfWidth(item.at("compressed_bw"), true),
                          lpbqSteps(scales, jsonNumbers(item.at("per_block_int_scale")), true)};
  } else if (kind == "PER_TENSOR" || kind == "PER_CHANNEL" || kind == "PER_BLOCK") {
    entry.quantization =
        fromOffsets(item.at("bw"), item.value("is_sym", false), scales, jsonNumbers(item.at("offset")));
  } else {
    refuse("'{}' is not supported for attribute '{}'", kind, "enc_type");
  }
  if (kind == "LPBQ" || kind == "PER_BLOCK") entry.quantization->grid.blockSize = aimetBlockSize(item);
}

void spellVersion1(const Quantization& given, ForeignJson& item) {
  const Grid& grid = given.grid;
  item["bw"] = grid.bits();
  item["dtype"] = isFloat(grid.codeType) ? "FLOAT" : "INT";
  item["enc_type"] = given.perTensor() ? "PER_TENSOR" : (grid.blockSize > 0 ? "PER_BLOCK" : "PER_CHANNEL");
  if (grid.codeType == DType::Float16) return;
  if (isFloat(grid.codeType)) refuse("codes of type {} are not supported", nameOf(grid.codeType));
  if (grid.blockSize > 0) item["block_size"] = grid.blockSize;
  item["is_sym"] = hasCentredZero(given);
  item["offset"] = byChannelThenBlock(given, offsetsOf(given));
  item["scale"] = byChannelThenBlock(given, given.scale.toDoubles());
}

constexpr std::array<std::pair<const char*, DType>, 7> kAimetFloats{
    {{"float16", DType::Float16},
     {"bfloat16", DType::BFloat16},
     {"float8e4m3fn", DType::Float8E4M3FN},
     {"float8e4m3fnuz", DType::Float8E4M3FNUZ},
     {"float8e5m2", DType::Float8E5M2},
     {"float8e5m2fnuz", DType::Float8E5M2FNUZ},
     {"float4e2m1", DType::Float4E2M1}}};

Grid gridOfOutputType(const std::string& name) {
  for (const auto& [spelled, type] : kAimetFloats) {
    if (name == spelled) return Grid::of(type);
  }
  const bool isSigned = name.starts_with("int");
  if (!isSigned && !name.starts_with("uint")) refuse("codes of type {} are not supported", name);
  return gridOfWidth(name.substr(isSigned ? 3 : 4), isSigned);
}

bool isGiven(const ForeignJson& item, const char* key) { return item.contains(key) && !item[key].is_null(); }

void readVersion2(const ForeignJson& item, ScaleEntry& entry) {
  Quantization& result =
      entry.quantization.emplace(gridOfOutputType(item.at("output_dtype").get<std::string>()));
  entry.statesAxis = isGiven(item, "axis");
  if (entry.statesAxis) {
    require(item["axis"].is_number_integer(), "'{}' is not a whole number", "axis");
    result.grid.axis = static_cast<int>(std::clamp<double>(item["axis"].get<double>(), INT16_MIN, INT16_MAX));
  }
  if (isGiven(item, "block_size")) result.grid.blockSize = aimetBlockSize(item);
  if (isGiven(item, "per_block_int_scale")) {
    const Tensor channels = jsonNumbers(item.at("per_channel_float_scale"));
    result.scale = lpbqSteps(channels, jsonNumbers(item["per_block_int_scale"]),
                             result.grid.axis != 0 && result.grid.axis != -2);
  } else if (isGiven(item, "y_scale") || !isFloat(result.grid.codeType)) {
    result.scale = jsonNumbers(item.at("y_scale"));
  } else {
    result.scale = Tensor::scalar(1.0F);
  }
  if (isGiven(item, "y_zero_point")) result.zeroPoint = jsonNumbers(item["y_zero_point"]);
}

ForeignJson nestedLists(const Tensor& values) {
  if (values.rank() == 0) {
    const double value = values.item();
    return value == std::rint(value) && std::abs(value) < 0x1p32 ? ForeignJson(std::llround(value))
                                                                 : ForeignJson(value);
  }
  ForeignJson rows = ForeignJson::array();
  for (std::int64_t row = 0; row < values.dim(0); ++row)
    rows.push_back(nestedLists(values.row(row).reshaped({values.shape().begin() + 1, values.shape().end()})));
  return rows;
}

void spellVersion2(const Quantization& given, ForeignJson& item) {
  const Grid& grid = given.grid;
  const auto* narrow =
      std::ranges::find(kAimetFloats, grid.codeType, &decltype(kAimetFloats)::value_type::second);
  item["output_dtype"] = narrow != kAimetFloats.end() ? narrow->first : grid.typeName();
  const auto lists = [&](const Tensor& values) {
    return nestedLists(values.size() == 1 ? values.reshaped({}) : values);
  };
  item["y_scale"] = lists(given.scale);
  if (given.zeroPoint) item["y_zero_point"] = lists(given.zeroPoint);
  if (!given.perTensor()) item["axis"] = grid.axis;
  if (!given.perTensor() && grid.blockSize > 0) item["block_size"] = grid.blockSize;
}

}  // namespace

SideFormat aimetListsFormat() {
  return {[](const SideContent& content) { return hasNamedLists(content, kVersion1Parts); },
          [](const SideContent& content) { return readNamedLists(content, kVersion1Parts, readVersion1); },
          [](const SideContent& content, const std::vector<ScaleEntry>& changed) {
            return rewriteNamedLists(content, kVersion1Parts, changed, spellVersion1);
          }};
}

SideFormat aimetOnnxLikeFormat() {
  return {[](const SideContent& content) { return hasNamedLists(content, kVersion2Parts); },
          [](const SideContent& content) { return readNamedLists(content, kVersion2Parts, readVersion2); },
          [](const SideContent& content, const std::vector<ScaleEntry>& changed) {
            return rewriteNamedLists(content, kVersion2Parts, changed, spellVersion2);
          }};
}

}  // namespace ql
