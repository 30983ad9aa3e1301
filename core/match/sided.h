#pragma once

#include <array>
#include <cstdint>

namespace ql {

enum class Side : std::uint8_t { Reference, Quantized };
inline constexpr std::array kSides{Side::Reference, Side::Quantized};
constexpr Side opposite(Side side) { return side == Side::Reference ? Side::Quantized : Side::Reference; }

constexpr const char* keyOf(Side side) { return side == Side::Reference ? "reference" : "quantized"; }

/// One of something for each model of a pair.
template <class T>
struct Sided {
  T reference{};
  T quantized{};

  T& operator[](Side side) { return side == Side::Reference ? reference : quantized; }
  const T& operator[](Side side) const { return side == Side::Reference ? reference : quantized; }
  bool operator==(const Sided&) const = default;
};

}  // namespace ql
