#include "core/tensor/dtype.h"

#include <array>
#include <cfloat>

namespace ql {

const DTypeInfo& infoOf(DType type) {
  using enum DType;
  static constexpr std::array<DTypeInfo, 23> kTypes{{
      {"float32", 32, Float32, 4, -FLT_MAX, FLT_MAX},
      {"float64", 64, Float64, 8, -DBL_MAX, DBL_MAX},
      {"float16", 16, Float32, 4, -65504, 65504},
      {"bfloat16", 16, Float32, 4, -0x1.FEp127, 0x1.FEp127},
      {"float8_e4m3fn", 8, Float32, 4, -448, 448},
      {"float8_e4m3fnuz", 8, Float32, 4, -240, 240},
      {"float8_e5m2", 8, Float32, 4, -57344, 57344},
      {"float8_e5m2fnuz", 8, Float32, 4, -57344, 57344},
      {"float8_e8m0", 8, Float32, 4, 0x1p-127, 0x1p127},
      {"float4_e2m1", 4, Float32, 4, -6, 6},
      {"int2", 2, Int8, 1, -2, 1},
      {"uint2", 2, UInt8, 1, 0, 3},
      {"int4", 4, Int8, 1, -8, 7},
      {"uint4", 4, UInt8, 1, 0, 15},
      {"int8", 8, Int8, 1, -128, 127},
      {"uint8", 8, UInt8, 1, 0, 255},
      {"int16", 16, Int16, 2, -32768, 32767},
      {"uint16", 16, UInt16, 2, 0, 65535},
      {"int32", 32, Int32, 4, -0x1p31, 0x1p31 - 1},
      {"uint32", 32, UInt32, 4, 0, 0x1p32 - 1},
      {"int64", 64, Int64, 8, -0x1p63, 0x1p63},
      {"uint64", 64, UInt64, 8, 0, 0x1p64},
      {"bool", 8, UInt8, 1, 0, 1},
  }};
  return kTypes[static_cast<std::size_t>(type)];
}

}  // namespace ql
