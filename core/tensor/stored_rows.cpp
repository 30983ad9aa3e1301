#include "core/tensor/stored_rows.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/memory.h"

namespace ql {
namespace {

const std::uint8_t* startOf(const Bytes& bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data.get());
}

class BlockRows : public PackedRows {
 public:
  BlockRows(const GgmlType& type, std::int64_t columns, FileSpan bytes)
      : type_(type), blocksInRow_(columns / type.blockValues), bytes_(std::move(bytes)) {}

  void decode(std::int64_t first, std::int64_t count, float* values) const override {
    if (type_.decode == nullptr) refuse("weights of type {} cannot be decoded", type_.name);
    // The bytes are still in the processor's cache when they are decoded.
    const std::int64_t blocksAtOnce = (128 << 10) / type_.blockBytes;
    const std::int64_t end = (first + count) * blocksInRow_;
    for (std::int64_t block = first * blocksInRow_; block < end; block += blocksAtOnce) {
      const std::int64_t blocks = std::min(blocksAtOnce, end - block);
      const Bytes read =
          bytes_.file->read(bytes_.offset + block * type_.blockBytes, blocks * type_.blockBytes);
      type_.decode(startOf(read), blocks, values);
      values += blocks * type_.blockValues;
    }
  }

 private:
  const GgmlType& type_;
  std::int64_t blocksInRow_;
  FileSpan bytes_;
};

class ReorderedRows : public PackedRows {
 public:
  ReorderedRows(Tensor matrix, Ints order) : matrix_(std::move(matrix)), order_(std::move(order)) {}

  void decode(std::int64_t first, std::int64_t count, float* values) const override {
    if (count == 0) return;
    const std::span wanted = std::span(order_).subspan(first, count);
    const auto [lowest, highest] = std::ranges::minmax(wanted);
    const Tensor rows = rowsOf(matrix_, lowest, highest - lowest + 1);
    const std::int64_t columns = rows.dim(1);
    for (const std::int64_t row : wanted)
      values = std::copy_n(rows.values<float>().data() + (row - lowest) * columns, columns, values);
  }
  std::int64_t rowsWorthDecoding() const override { return 256; }

 private:
  Tensor matrix_;
  Ints order_;
};

class CodeRows : public PackedRows {
 public:
  using enum GroupedCodes::Packing;

  explicit CodeRows(GroupedCodes codes)
      : of_(std::move(codes)), outputs_(of_.shape[0]), inputs_(of_.shape[1]) {
    const std::int64_t rowBytes = of_.codes.size / outputs_;
    const bool fits = of_.packing == AcrossOutputs
                          ? of_.bits == 4 && outputs_ % 8 == 0 && of_.codes.size == inputs_ * outputs_ / 2
                          : of_.codes.size % outputs_ == 0 && rowBytes * 8 >= inputs_ * of_.bits &&
                                (of_.packing == AlongRows || rowBytes % 4 == 0);
    require(fits && of_.levels.size() == 1U << of_.bits && of_.groupOfInput.size() == inputs_,
            "{} bytes do not hold {} rows of {} codes of {} bits", of_.codes.size, outputs_, inputs_,
            of_.bits);
    const auto [lowest, highest] = std::ranges::minmax(of_.groupOfInput);
    const std::int64_t groups = of_.parametersOf(0, 1).scales.dim(1);
    require(lowest >= 0 && highest < groups, "index {} is outside an axis of length {}",
            lowest < 0 ? lowest : highest, groups);
  }

  void decode(std::int64_t first, std::int64_t count, float* values) const override {
    if (count == 0) return;
    of_.packing == AcrossOutputs ? readAcrossOutputs(first, count, values) : readRuns(first, count, values);
    const auto [scales, zeros] = of_.parametersOf(first, count);
    const std::int64_t* group = of_.groupOfInput.data();
    for (std::int64_t row = 0; row < count; ++row, values += inputs_) {
      const float* scale = scales.values<float>().data() + row * scales.dim(1);
      const float* zero = zeros ? zeros.values<float>().data() + row * scales.dim(1) : nullptr;
      for (std::int64_t i = 0; i < inputs_; ++i)
        values[i] = (values[i] - (zero != nullptr ? zero[group[i]] : 0)) * scale[group[i]];
    }
  }
  std::int64_t rowsWorthDecoding() const override { return of_.packing == AlongRows ? 1 : 512; }

 private:
  void readRuns(std::int64_t first, std::int64_t count, float* values) const {
    const std::int64_t rowBytes = of_.codes.size / outputs_;
    const Bytes bytes = of_.packing == AlongRows
                            ? of_.codes.file->read(of_.codes.offset + first * rowBytes, count * rowBytes)
                            : readColumns(of_.codes, rowBytes / 4, 4 * first, 4 * count);
    std::vector<std::uint8_t> gathered(of_.packing == AlongRows ? 0 : rowBytes);
    for (std::int64_t row = 0; row < count; ++row, values += inputs_) {
      for (std::size_t word = 0; word < gathered.size() / 4; ++word)
        std::memcpy(&gathered[4 * word], startOf(bytes) + 4 * (word * count + row), 4);
      const std::uint8_t* run = gathered.empty() ? startOf(bytes) + row * rowBytes : gathered.data();
      for (std::int64_t i = 0; i < inputs_; ++i) values[i] = of_.levels[bitFieldAt(run, i, of_.bits)];
    }
  }

  void readAcrossOutputs(std::int64_t first, std::int64_t count, float* values) const {
    const std::int64_t firstWord = first / 8;
    const std::int64_t words = (first + count - 1) / 8 - firstWord + 1;
    const Bytes bytes = readColumns(of_.codes, inputs_, 4 * firstWord, 4 * words);
    for (std::int64_t row = 0; row < count; ++row, values += inputs_) {
      const std::int64_t place = awqPlaceOf(first + row) - 8 * firstWord;
      for (std::int64_t i = 0; i < inputs_; ++i)
        values[i] = of_.levels[bitFieldAt(startOf(bytes) + 4 * words * i, place, 4)];
    }
  }

  GroupedCodes of_;
  std::int64_t outputs_;
  std::int64_t inputs_;
};

}  // namespace

Tensor packedBlocks(const GgmlType& type, const Shape& shape, const FileSpan& bytes) {
  require(!shape.empty() && shape.back() % type.blockValues == 0,
          "the shape {} does not fill blocks of {} values", formatShape(shape), type.blockValues);
  if (bytes.size != type.bytesOf(elementCount(shape))) {
    fail("a {} tensor of shape {} takes {} bytes, but has {}", type.name, formatShape(shape),
         type.bytesOf(elementCount(shape)), bytes.size);
  }
  return Tensor::packed(type.plainType, shape, std::make_shared<BlockRows>(type, shape.back(), bytes));
}

Tensor withRowsInOrder(const Tensor& matrix, Ints order) {
  const Shape shape{std::ssize(order), matrix.dim(-1)};
  return Tensor::packed(matrix.type(), shape, std::make_shared<ReorderedRows>(matrix, std::move(order)));
}

Tensor packedCodes(GroupedCodes codes) {
  const Shape shape = codes.shape;
  require(shape.size() == 2 && elementCount(shape) > 0, "the shape {} is not that of a matrix",
          formatShape(shape));
  return Tensor::packed(DType::Float32, shape, std::make_shared<CodeRows>(std::move(codes)));
}

Bytes readColumns(const FileSpan& matrix, std::int64_t rows, std::int64_t first, std::int64_t count) {
  Bytes bytes{.data = allocate(rows * count), .size = rows * count};
  const std::int64_t rowBytes = matrix.size / rows;
  for (std::int64_t row = 0; row < rows; ++row)
    matrix.file->read(matrix.offset + row * rowBytes + first, count, bytes.data.get() + row * count);
  return bytes;
}

}  // namespace ql
