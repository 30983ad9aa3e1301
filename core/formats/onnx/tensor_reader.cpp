#include "core/formats/onnx/tensor_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/formats/onnx/message_file.h"
#include "core/graph/onnx_types.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The low `width` bytes of each entry, which is how raw data would hold them.
template <class T>
Bytes lowBytesOf(const google::protobuf::RepeatedField<T>& entries, std::int64_t width) {
  Bytes bytes{.data = allocate(entries.size() * width), .size = entries.size() * width};
  for (int i = 0; i < entries.size(); ++i) std::memcpy(bytes.data.get() + i * width, &entries[i], width);
  return bytes;
}

Bytes typedValuesOf(const onnx::TensorProto& proto, DType type) {
  const int width = std::max(infoOf(type).bits / 8, 1);
  if (type == DType::Float32) return lowBytesOf(proto.float_data(), width);
  if (type == DType::Float64) return lowBytesOf(proto.double_data(), width);
  if (type == DType::Int64) return lowBytesOf(proto.int64_data(), width);
  if (type == DType::UInt32 || type == DType::UInt64) return lowBytesOf(proto.uint64_data(), width);
  return lowBytesOf(proto.int32_data(), width);
}

std::int64_t byteCountOf(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::int64_t count = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  require(count >= 0 && end == text.data() + text.size(),
          "the external data's {} is '{}', not a number of bytes", entry.key(), text);
  return count;
}

}  // namespace

DType requireOnnxType(std::int64_t code) {
  if (code == onnx::TensorProto::STRING) refuse("strings are not supported");
  if (!typeOfOnnxCode(code)) refuse("element type {} is not supported", code);
  return *typeOfOnnxCode(code);
}

Tensor OnnxTensorReader::take(onnx::TensorProto& proto) {
  const DType type = requireOnnxType(proto.data_type());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  Bytes bytes;
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    bytes = readExternal(proto, packedByteSize(type, elementCount(shape)));
  } else if (proto.has_raw_data()) {
    bytes.size = std::ssize(proto.raw_data());
    bytes.data = adopt(std::move(*proto.mutable_raw_data()));
  } else {
    bytes = typedValuesOf(proto, type);
  }
  onnx::TensorProto().Swap(&proto);  // Clear() would keep the memory.
  return unpack(type, shape, bytes);
}

Tensor OnnxTensorReader::take(onnx::SparseTensorProto& proto) {
  const Tensor values = take(*proto.mutable_values());
  const Tensor indices = take(*proto.mutable_indices());
  Tensor dense = Tensor::zeros(values.type(), {proto.dims().begin(), proto.dims().end()});
  // An index is either one offset or one coordinate for each axis.
  const Shape lengths = indices.rank() == 1 ? Shape{dense.size()} : dense.shape();
  require(indices.size() == values.size() * std::ssize(lengths), "{} indices do not fit {} values",
          indices.size(), values.size());
  const Ints coordinates = indices.toInts();
  auto coordinate = coordinates.begin();
  const int width = infoOf(values.type()).storageBytes;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    std::int64_t offset = 0;
    for (const std::int64_t length : lengths) {
      require(*coordinate >= 0 && *coordinate < length, "index {} is outside an axis of length {}",
              *coordinate, length);
      offset = offset * length + *coordinate++;
    }
    std::memcpy(dense.mutableBytes() + offset * width, values.bytes() + i * width, width);
  }
  return dense;
}

Bytes OnnxTensorReader::readExternal(const onnx::TensorProto& proto, std::int64_t expectedBytes) {
  std::string location;
  std::int64_t offset = 0;
  std::int64_t length = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = byteCountOf(entry);
    if (entry.key() == "length") length = byteCountOf(entry);
  }
  return external_.read(location, offset, length > 0 ? length : expectedBytes);
}

}  // namespace ql
