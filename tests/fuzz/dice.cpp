#include "tests/fuzz/dice.h"

#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace ql::fuzz {

Dice::Dice(unsigned seed, ChangeBytes changeBytes) : random_(seed), changeBytes_(std::move(changeBytes)) {}

std::int64_t Dice::integerNear(std::int64_t old) {
  static constexpr auto kEdges = std::to_array<std::int64_t>(
      {-128,      31,        32,        33,        64,        127,           255,       256,
       1000,      32767,     65536,     1 << 20,   1 << 30,   INT32_MAX - 1, INT32_MAX, INT32_MIN,
       1LL << 32, 1LL << 40, 1LL << 55, 1LL << 62, INT64_MAX, INT64_MIN,     -INT64_MAX});
  if (percent(25)) return oneOf(kEdges);
  if (percent(30)) return static_cast<std::int64_t>(static_cast<std::uint64_t>(old) + below(3) - 1);
  if (percent(15)) return static_cast<std::int64_t>(below(32));
  return percent(25) ? 0 : static_cast<std::int64_t>(below(9)) - 3;
}

double Dice::realNear(double old) {
  static constexpr auto kEdges = std::to_array<double>(
      {0, 0, 1, 0.5, 1e-44, FLT_MIN, 1e-20, 1e-9, 1e5, 3e9, 1e19, FLT_MAX, HUGE_VAL, NAN});
  if (percent(40)) return std::ldexp(old, static_cast<int>(below(33)) - 16);
  return oneOf(kEdges) * (percent(30) ? -1 : 1);
}

void Dice::changeBytes(std::string& bytes) {
  if (changeBytes_) return changeBytes_(bytes);
  if (!bytes.empty()) oneOf(bytes) = static_cast<char>(below(256));
}

void Dice::changeElement(std::string& bytes, std::size_t width, bool isReal) {
  if (bytes.size() < width) return;
  char* element = bytes.data() + below(bytes.size() / width) * width;
  if (isReal && width == sizeof(float)) {
    float real = 0;
    std::memcpy(&real, element, width);
    real = static_cast<float>(realNear(real));
    std::memcpy(element, &real, width);
  } else {
    std::int64_t integer = 0;
    std::memcpy(&integer, element, width);
    integer = integerNear(integer);
    std::memcpy(element, &integer, width);
  }
  if (percent(85)) return;
  const std::size_t size = bytes.size();
  bytes = std::string(element, width);
  repeatTo(bytes, size);
}

std::optional<std::int64_t> smallCountOf(const Shape& shape) {
  constexpr double kMostElements = 4096;
  double count = 1;
  for (const std::int64_t length : shape) count *= static_cast<double>(length);
  return count >= 0 && count <= kMostElements ? std::optional(static_cast<std::int64_t>(count))
                                              : std::nullopt;
}

}  // namespace ql::fuzz
