#pragma once

#include "core/tensor/dtype.h"

namespace ql {

/// One way in which GGUF stores a row: as a run of blocks of equal size.
struct GgmlType {
  std::uint32_t id;
  std::string_view name;
  std::int64_t blockValues;
  std::int64_t blockBytes;
  int bits;  ///< Of one code, without the scales.
  /// Null for a type that is only named.
  void (*decode)(const std::uint8_t* blocks, std::int64_t count, float* values) = nullptr;
  /// What the values are, where they have no scales.
  DType plainType = DType::Float32;

  bool hasScales() const { return blockValues > 1; }
  /// Of values that fill whole blocks.
  std::int64_t bytesOf(std::int64_t values) const { return values / blockValues * blockBytes; }
};

/// Null for one that we do not know.
const GgmlType* ggmlTypeOf(std::uint32_t id);
const GgmlType* ggmlTypeNamed(std::string_view name);

}  // namespace ql
