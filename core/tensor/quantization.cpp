#include "core/tensor/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace ql {
namespace {

/// No file stores six-bit floats, so they have no type: float8 holds them, and their limit tells them apart.
const char* sixBitFloatName(const Grid& grid) {
  if (grid.codeType != DType::Float8E4M3FN) return nullptr;
  if (grid.highest == 7.5) return "float6_e2m3";
  return grid.highest == 28 ? "float6_e3m2" : nullptr;
}

}  // namespace

Grid Grid::of(DType type) {
  return {.codeType = type, .lowest = infoOf(type).lowest, .highest = infoOf(type).highest};
}

Grid Grid::ofBits(int bits, bool isSigned) {
  if (bits < 1 || bits > 32) refuse("a width of {} bits is outside 1 to 32", bits);
  DType type = isSigned ? DType::Int32 : DType::UInt32;
  if (bits <= 16) type = isSigned ? DType::Int16 : DType::UInt16;
  if (bits <= 8) type = isSigned ? DType::Int8 : DType::UInt8;
  const double levels = std::ldexp(1.0, bits);
  const double lowest = isSigned ? -levels / 2 : 0;
  return {.codeType = type, .lowest = lowest, .highest = lowest + levels - 1};
}

int Grid::bits() const {
  if (isFloat(codeType)) return sixBitFloatName(*this) != nullptr ? 6 : infoOf(codeType).bits;
  return static_cast<int>(std::ceil(std::log2(highest - lowest + 1)));
}

std::string Grid::typeName() const {
  if (const char* name = sixBitFloatName(*this)) return name;
  if (isFloat(codeType)) return std::string(nameOf(codeType));
  return fmt::format("{}int{}", lowest < 0 ? "" : "u", bits());
}

double Quantization::zeroPointAt(std::int64_t index) const {
  return zeroPoint ? zeroPoint.at(zeroPoint.size() == 1 ? 0 : index) : 0;
}

std::pair<double, double> Quantization::rangeAt(std::int64_t index) const {
  const double step = scale.at(index);
  const double zero = zeroPointAt(index);
  const double first = (grid.lowest - zero) * step;
  const double last = (grid.highest - zero) * step;
  return {std::min(first, last), std::max(first, last)};
}

std::pair<double, double> Quantization::range() const {
  std::pair<double, double> whole = rangeAt(0);
  for (std::int64_t index = 1; index < scale.size(); ++index) {
    const auto [low, high] = rangeAt(index);
    whole = {std::min(whole.first, low), std::max(whole.second, high)};
  }
  return whole;
}

bool sameRounding(const Quantization& first, const Quantization& second) {
  if (!first.scale || !second.scale || first.scale.size() != second.scale.size()) return false;
  for (std::int64_t index = 0; index < first.scale.size(); ++index) {
    if (first.scale.at(index) != second.scale.at(index) || first.rangeAt(index) != second.rangeAt(index))
      return false;
  }
  return true;
}

}  // namespace ql
