#pragma once

#include "core/base/open_file.h"
#include "core/tensor/ggml_types.h"
#include "core/tensor/packed_rows.h"

/// Packed tensors whose bytes stay in their file. Each function checks the sizes that it is given.
namespace ql {

/// Rows of GGUF's blocks, or of plain floats. Reading one of a type without a decoder throws Unsupported.
Tensor packedBlocks(const GgmlType& type, const Shape& shape, const FileSpan& bytes);

/// The matrix whose row i is row `order[i]` of a packed one.
Tensor withRowsInOrder(const Tensor& matrix, Ints order);

/// A matrix of [outputs, inputs] whose values are (code - zero) * scale.
struct GroupedCodes {
  enum class Packing : std::uint8_t {
    AlongRows,     ///< Each row is a run of bits, from the low ones up.
    DownColumns,   ///< GPTQ: the same runs, cut into words of 32 bits, and then transposed.
    AcrossOutputs  ///< AWQ: [inputs, outputs / 8] words, whose nibbles hold outputs 0, 2, 4, 6, 1, 3, 5, 7.
  };
  Shape shape;
  Packing packing = Packing::AlongRows;
  int bits = 4;
  FileSpan codes;
  std::vector<float> levels;  ///< What each pattern of bits stands for.
  Ints groupOfInput;

  /// float32 [count, groups] for so many rows. Absent zeros are 0.
  struct Parameters {
    Tensor scales;
    Tensor zeros;
  };
  std::function<Parameters(std::int64_t first, std::int64_t count)> parametersOf;
};
Tensor packedCodes(GroupedCodes codes);

/// Field number `index` in a run of fields of up to 8 bits, from the low bits up.
inline int bitFieldAt(const std::uint8_t* bytes, std::int64_t index, int bits) {
  const std::int64_t start = index * bits;
  const int shift = static_cast<int>(start % 8);
  const int next = shift + bits > 8 ? bytes[start / 8 + 1] : 0;
  return (bytes[start / 8] | next << 8) >> shift & ((1 << bits) - 1);
}

/// Where AWQ keeps the nibble of an output.
constexpr std::int64_t awqPlaceOf(std::int64_t output) {
  return output / 8 * 8 + output % 8 / 2 + output % 2 * 4;
}

/// Bytes `first` to `first + count` of each of `rows` equal rows, one row after the other.
Bytes readColumns(const FileSpan& matrix, std::int64_t rows, std::int64_t first, std::int64_t count);

}  // namespace ql
