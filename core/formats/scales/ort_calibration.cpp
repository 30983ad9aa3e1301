// The three tables of ONNX Runtime's write_calibration_table().
#include <flatbuffers/flatbuffers.h>

#include <cmath>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

constexpr const char* kOrtTable = "ONNX Runtime calibration";

bool isOldRange(const ForeignJson& range) {
  return range.is_array() && range.size() == 2 && range[0].is_number();
}

bool recognizesOrtJson(const SideContent& content) {
  const ForeignJson& json = content.json;
  if (json.contains("CLS")) return json["CLS"] == "TensorsData";
  return json.is_object() && !json.empty() && std::all_of(json.begin(), json.end(), isOldRange);
}

/// quantize_static's default for activations.
Quantization int8ForRange(double lowest, double highest) {
  lowest = std::min(lowest, 0.0);
  const double scale = (std::max(highest, 0.0) - lowest) / 255;
  const bool isEmpty = scale < std::numeric_limits<float>::min();
  return {
      .scale = Tensor::scalar(isEmpty ? 1 : static_cast<float>(scale)),
      .zeroPoint = Tensor::scalar(isEmpty ? 0 : static_cast<float>(std::rint(INT8_MIN - lowest / scale)))};
}

SideFile readOrtJson(const SideContent& content) {
  SideFile file{.title = kOrtTable, .scheme = SideFile::Scheme::OnnxRuntime};
  const auto bound = [](const ForeignJson& given) {
    return jsonNumbers(given.is_object() ? given.at("data") : given).item();
  };
  for (const auto& item : (content.json.contains("CLS") ? content.json.at("data") : content.json).items()) {
    inJson(tr("entry '{}'", item.key()), [&] {
      const ForeignJson& range = item.value();
      file.entries.push_back(
          {.name = item.key(),
           .quantization = isOldRange(range)
                               ? int8ForRange(bound(range[0]), bound(range[1]))
                               : int8ForRange(bound(range.at("lowest")), bound(range.at("highest")))});
    });
  }
  return file;
}

/// These two are written for the TensorRT provider.
SideFile tableOfLimits() {
  return {
      .title = kOrtTable,
      .scheme = SideFile::Scheme::TensorRt,
      .caveat = tr("From version 1.20 on, ONNX Runtime leaves the negative side out of these limits unless "
                   "calibration was symmetric. Its calibration.json has both sides.")};
}

std::optional<ScaleEntry> limitOnLine(std::string_view line) {
  const std::size_t space = line.rfind(' ');
  const auto limit = space == std::string_view::npos ? std::nullopt : parseDecimal(line.substr(space + 1));
  if (!limit) return std::nullopt;
  return symmetricEntry(std::string(line.substr(0, space)), *limit / INT8_MAX);
}

/// A list of labels looks much the same, but its numbers are whole.
bool recognizesOrtCache(const SideContent& content) {
  std::string_view line = content.text.substr(0, content.text.find('\n'));
  line = line.substr(0, line.find_last_not_of(" \r") + 1);
  const bool isText = std::ranges::none_of(line, [](unsigned char byte) { return byte < ' '; });
  return isText && limitOnLine(line) && line.find('.', line.rfind(' ')) != std::string_view::npos &&
         line.find(' ') == line.rfind(' ');
}

SideFile readOrtCache(const SideContent& content) {
  SideFile file = tableOfLimits();
  forEachTextLine(content.text, [&](std::string_view line) {
    const auto entry = limitOnLine(line);
    require(entry.has_value(), "a name and a number are expected");
    file.entries.push_back(*entry);
  });
  return file;
}

/// The root has a list of tables with a name and a number, both as text. Empty for anything else.
std::vector<ScaleEntry> limitsInFlatBuffer(std::string_view bytes) {
  using flatbuffers::Table;
  constexpr flatbuffers::voffset_t kFirstField = 4;
  constexpr flatbuffers::voffset_t kSecondField = 6;
  if (bytes.size() < 16 || bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return {};
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  if (reinterpret_cast<std::uintptr_t>(start) % sizeof(flatbuffers::uoffset_t) != 0) return {};
  flatbuffers::Verifier verifier(start, bytes.size());
  if (verifier.VerifyOffset(0) == 0) return {};
  const auto* root = flatbuffers::GetRoot<Table>(start);
  if (!root->VerifyTableStart(verifier) || !root->VerifyOffsetRequired(verifier, kFirstField)) return {};
  const auto* pairs = root->GetPointer<const flatbuffers::Vector<flatbuffers::Offset<Table>>*>(kFirstField);
  if (!verifier.VerifyVector(pairs)) return {};
  std::vector<ScaleEntry> entries;
  std::size_t copied = 0;
  for (const Table* pair : *pairs) {
    const auto text = [&](flatbuffers::voffset_t field) {
      if (!pair->VerifyOffsetRequired(verifier, field)) return std::string_view();
      const auto* string = pair->GetPointer<const flatbuffers::String*>(field);
      return verifier.VerifyString(string) ? std::string_view(string->c_str(), string->size())
                                           : std::string_view();
    };
    if (!pair->VerifyTableStart(verifier)) return {};
    const auto limit = parseDecimal(text(kSecondField));
    copied += text(kFirstField).size();
    if (!limit || text(kFirstField).empty() || copied > bytes.size()) return {};
    entries.push_back(symmetricEntry(std::string(text(kFirstField)), *limit / INT8_MAX));
    verifier.EndTable();
  }
  return entries;
}

}  // namespace

SideFormat ortJsonFormat() { return {recognizesOrtJson, readOrtJson}; }
SideFormat ortCacheFormat() { return {recognizesOrtCache, readOrtCache}; }

SideFormat ortFlatBufferFormat() {
  return {[](const SideContent& content) { return !limitsInFlatBuffer(content.text).empty(); },
          [](const SideContent& content) {
            SideFile file = tableOfLimits();
            file.entries = limitsInFlatBuffer(content.text);
            return file;
          }};
}

}  // namespace ql
