// TensorRT's calibration cache: a header, then "name: bits of the step".
#include <bit>
#include <charconv>
#include <map>

#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

SideFile readTensorRtCache(const SideContent& content) {
  SideFile file{.title = "TensorRT cache", .scheme = SideFile::Scheme::TensorRt};
  bool isHeader = true;
  forEachTextLine(content.text, [&](std::string_view line) {
    if (std::exchange(isHeader, false)) return;
    const std::size_t colon = line.rfind(':');
    const std::string_view digits =
        line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
    std::uint32_t bits = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), bits, 16);
    require(colon != std::string_view::npos && error == std::errc() && end == digits.data() + digits.size(),
            "a name, a colon and a hexadecimal number are expected");
    file.entries.push_back(symmetricEntry(std::string(line.substr(0, colon)), std::bit_cast<float>(bits)));
  });
  return file;
}

/// A tensor without a line stays float.
std::string rewriteTensorRtCache(const SideContent& content, const std::vector<ScaleEntry>& changed) {
  std::map<std::string, const ScaleEntry*, std::less<>> pending;
  for (const ScaleEntry& entry : changed) {
    const auto& given = entry.quantization;
    if (given && (given->grid.typeName() != "int8" || !given->perTensor() || given->zeroPointAt(0) != 0))
      refuse("entry '{}': a TensorRT cache can state only one int8 scale, without a zero point", entry.name);
    pending[entry.name] = &entry;
  }
  std::string text;
  forEachTextLine(content.text, [&](std::string_view line) {
    const auto found = pending.find(line.substr(0, line.rfind(':')));
    if (found == pending.end()) {
      text += std::string(line) + '\n';
      return;
    }
    if (const auto& given = found->second->quantization)
      text += fmt::format("{}: {:08x}\n", found->first,
                          std::bit_cast<std::uint32_t>(static_cast<float>(given->scale.item())));
    pending.erase(found);
  });
  if (!pending.empty()) fail("there is no entry '{}'", pending.begin()->first);
  return text;
}

}  // namespace

SideFormat tensorRtCacheFormat() {
  return {[](const SideContent& content) { return content.text.starts_with("TRT-"); }, readTensorRtCache,
          rewriteTensorRtCache};
}

}  // namespace ql
