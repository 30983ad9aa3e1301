#pragma once

#include <optional>

#include "core/tensor/dtype.h"

namespace ql {

/// The type behind ONNX's number for it, in a tensor or an attribute. Strings and complex numbers have none.
constexpr std::optional<DType> typeOfOnnxCode(std::int64_t code) {
  using enum DType;
  // clang-format off
  switch (code) {
    case 1: return Float32;          case 2: return UInt8;            case 3: return Int8;
    case 4: return UInt16;           case 5: return Int16;            case 6: return Int32;
    case 7: return Int64;            case 9: return Bool;             case 10: return Float16;
    case 11: return Float64;         case 12: return UInt32;          case 13: return UInt64;
    case 16: return BFloat16;        case 17: return Float8E4M3FN;    case 18: return Float8E4M3FNUZ;
    case 19: return Float8E5M2;      case 20: return Float8E5M2FNUZ;  case 21: return UInt4;
    case 22: return Int4;            case 23: return Float4E2M1;      case 24: return Float8E8M0;
    case 25: return UInt2;           case 26: return Int2;            default: return std::nullopt;
  }
  // clang-format on
}

constexpr std::int64_t onnxCodeOf(DType type) {
  std::int64_t code = 1;
  while (typeOfOnnxCode(code) != type) ++code;
  return code;
}

}  // namespace ql
