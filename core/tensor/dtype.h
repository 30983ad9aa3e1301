#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ql {

/// Floats narrower than 32 bits are held as float, and integers narrower than 8 bits as one byte
/// each, so kernels deal with the ten C++ types of visitStorage() only. Bool is held as uint8_t.
enum class DType : std::uint8_t {
  Float32,
  Float64,
  Float16,
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0,
  Float4E2M1,
  Int2,
  UInt2,
  Int4,
  UInt4,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Bool,
};

struct DTypeInfo {
  std::string_view name;  ///< As numpy spells it: "float32", "int4".
  int bits;               ///< In a file.
  DType storage;
  int storageBytes;
  double lowest;  ///< Finite extremes.
  double highest;
};

const DTypeInfo& infoOf(DType type);
inline std::string_view nameOf(DType type) { return infoOf(type).name; }
constexpr bool isFloat(DType type) { return type <= DType::Float4E2M1; }
constexpr bool isNarrowFloat(DType type) { return isFloat(type) && type > DType::Float64; }
constexpr bool isInteger(DType type) { return !isFloat(type) && type != DType::Bool; }

template <class T>
constexpr DType dtypeOf() {
  using std::is_same_v;
  if constexpr (is_same_v<T, float>) return DType::Float32;
  if constexpr (is_same_v<T, double>) return DType::Float64;
  if constexpr (is_same_v<T, std::int8_t>) return DType::Int8;
  if constexpr (is_same_v<T, std::uint8_t>) return DType::UInt8;
  if constexpr (is_same_v<T, std::int16_t>) return DType::Int16;
  if constexpr (is_same_v<T, std::uint16_t>) return DType::UInt16;
  if constexpr (is_same_v<T, std::int32_t>) return DType::Int32;
  if constexpr (is_same_v<T, std::uint32_t>) return DType::UInt32;
  if constexpr (is_same_v<T, std::int64_t>) return DType::Int64;
  static_assert(std::is_arithmetic_v<T> && !is_same_v<T, bool> && !is_same_v<T, char>);
  return DType::UInt64;
}

/// Calls `visitor(T{})` with the C++ type that holds `type`.
template <class Visitor>
decltype(auto) visitStorage(DType type, Visitor&& visitor) {
  // clang-format off
  switch (infoOf(type).storage) {
    case DType::Float32: return visitor(float{});
    case DType::Float64: return visitor(double{});
    case DType::Int8: return visitor(std::int8_t{});
    case DType::UInt8: return visitor(std::uint8_t{});
    case DType::Int16: return visitor(std::int16_t{});
    case DType::UInt16: return visitor(std::uint16_t{});
    case DType::Int32: return visitor(std::int32_t{});
    case DType::UInt32: return visitor(std::uint32_t{});
    case DType::Int64: return visitor(std::int64_t{});
    default: return visitor(std::uint64_t{});
  }
  // clang-format on
}

}  // namespace ql
