#include "core/formats/scales/side_formats.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ql {

void forEachTextLine(std::string_view text, const std::function<void(std::string_view)>& read) {
  constexpr std::string_view kBlank = " \t\r";
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = line.substr(0, line.find_last_not_of(kBlank) + 1);
    if (line.empty()) continue;
    inContext(tr("line {}", number), [&] { read(line.substr(line.find_first_not_of(kBlank))); });
  }
}

std::optional<double> parseDecimal(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

ScaleEntry symmetricEntry(std::string name, double step) {
  return {.name = std::move(name),
          .quantization = Quantization{.scale = Tensor::scalar(static_cast<float>(step))}};
}

Grid gridOfWidth(const ForeignJson& bits, bool isSigned) {
  const double width = jsonNumber(bits);
  if (std::isnan(width) || width < 1 || width > 32) refuse("a width of {} bits is outside 1 to 32", width);
  return Grid::ofBits(static_cast<int>(width), isSigned);
}

std::optional<Quantization> floatOfWidth(const ForeignJson& bits) {
  const double width = jsonNumber(bits);
  if (width >= 32) return std::nullopt;
  if (width != 16) refuse("a float of {} bits is not supported here", width);
  return Quantization{Grid::of(DType::Float16), Tensor::scalar(1.0F)};
}

Quantization fromOffsets(const ForeignJson& bits, bool symmetric, const Tensor& scales,
                         const Tensor& offsets) {
  require(scales.size() > 0 && offsets.size() == scales.size(), "there are {} scales, but {} zero points",
          scales.size(), offsets.size());
  Quantization result{gridOfWidth(bits, false), scales, Tensor(DType::Float32, scales.shape())};
  const auto zeros = result.zeroPoint.mutableValues<float>();
  // Tools disagree on the offset's sign.
  std::ranges::transform(offsets.values<float>(), zeros.begin(),
                         [](float offset) { return std::abs(offset); });
  if (symmetric && hasCentredZero(result)) result = {gridOfWidth(bits, true), scales};
  return result;
}

std::vector<double> offsetsOf(const Quantization& quantization) {
  // A narrow signed range starts one code above that of its type.
  const double lowest = Grid::ofBits(quantization.grid.bits(), quantization.grid.lowest < 0).lowest;
  std::vector<double> offsets(quantization.scale.size());
  for (std::int64_t index = 0; index < quantization.scale.size(); ++index)
    offsets[index] = lowest - quantization.zeroPointAt(index);
  return offsets;
}

bool hasCentredZero(const Quantization& quantization) {
  const double centre = -std::ldexp(1.0, quantization.grid.bits() - 1);
  return std::ranges::all_of(offsetsOf(quantization), [&](double offset) { return offset == centre; });
}

std::vector<double> byChannelThenBlock(const Quantization& quantization, std::vector<double> values) {
  const Tensor& scale = quantization.scale;
  if (quantization.grid.blockSize == 0 || quantization.perTensor()) return values;
  if (scale.rank() < 2 || scale.size() != scale.dim(0) * scale.dim(1))
    refuse("this version of the file cannot state blocks of shape {}", formatShape(scale.shape()));
  if (resolveAxis(quantization.grid.axis, scale.rank()) == 1) return values;
  std::vector<double> turned(values.size());
  for (std::int64_t index = 0; index < scale.size(); ++index)
    turned[index % scale.dim(1) * scale.dim(0) + index / scale.dim(1)] = values[index];
  return turned;
}

}  // namespace ql
