#include "core/formats/tensorflow/attributes.h"

#include <QString>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/tensor/convert.h"
#include "core/tensor/narrow_floats.h"

namespace ql::tf {
namespace {

constexpr int kReferenceOffset = DT_FLOAT_REF - DT_FLOAT;

DataType withoutReference(DataType type) {
  return type > kReferenceOffset ? static_cast<DataType>(type - kReferenceOffset) : type;
}

/// String attributes are bytes, and need not be text.
std::string textOf(const std::string& bytes) { return QString::fromStdString(bytes).toStdString(); }

std::string shapeText(const TensorShape& shape) {
  const auto declared = declaredShapeIn(shape);
  return declared ? formatShape(*declared) : "?";
}

template <class T, class List>
Tensor listOf(const List& list) {
  return Tensor::list(std::vector<T>(list.begin(), list.end()));
}

/// The elements that a tensor spells out one by one.
Tensor listedValues(const TensorProto& proto, DType type) {
  if (type == DType::Float32) return listOf<float>(proto.float_val());
  if (type == DType::Float64) return listOf<double>(proto.double_val());
  if (type == DType::Int64) return listOf<std::int64_t>(proto.int64_val());
  if (type == DType::UInt32) return listOf<std::uint32_t>(proto.uint32_val());
  if (type == DType::UInt64) return listOf<std::uint64_t>(proto.uint64_val());
  if (type == DType::Bool) return listOf<std::uint8_t>(proto.bool_val()).relabelled(type);
  if (!isFloat(type)) return cast(listOf<std::int32_t>(proto.int_val()), type);
  if (infoOf(type).bits == 8)
    return unpack(type, {std::ssize(proto.float8_val())}, Bytes::copyOf(proto.float8_val()));
  std::vector<float> values;
  for (const std::int32_t bits : proto.half_val()) values.push_back(decodeNarrowFloat(bits & 0xFFFF, type));
  return Tensor::list(values).relabelled(type);
}

Attribute listAttribute(const AttrValue::List& list) {
  if (!list.f().empty()) return std::vector<double>(list.f().begin(), list.f().end());
  if (!list.b().empty()) return Ints(list.b().begin(), list.b().end());
  std::vector<std::string> texts;
  for (const std::string& text : list.s()) texts.push_back(textOf(text));
  for (const int type : list.type()) texts.push_back(typeNameOf(static_cast<DataType>(type)));
  for (const TensorShape& shape : list.shape()) texts.push_back(shapeText(shape));
  for (const auto& function : list.func()) texts.push_back(function.name());
  if (!texts.empty()) return texts;
  return Ints(list.i().begin(), list.i().end());
}

}  // namespace

std::optional<DType> elementTypeOf(DataType type) {
  static const std::unordered_map<int, DType> kTypes{{DT_FLOAT, DType::Float32},
                                                     {DT_DOUBLE, DType::Float64},
                                                     {DT_HALF, DType::Float16},
                                                     {DT_BFLOAT16, DType::BFloat16},
                                                     {DT_FLOAT8_E5M2, DType::Float8E5M2},
                                                     {DT_FLOAT8_E4M3FN, DType::Float8E4M3FN},
                                                     {DT_INT8, DType::Int8},
                                                     {DT_QINT8, DType::Int8},
                                                     {DT_UINT8, DType::UInt8},
                                                     {DT_QUINT8, DType::UInt8},
                                                     {DT_INT16, DType::Int16},
                                                     {DT_QINT16, DType::Int16},
                                                     {DT_UINT16, DType::UInt16},
                                                     {DT_QUINT16, DType::UInt16},
                                                     {DT_INT32, DType::Int32},
                                                     {DT_QINT32, DType::Int32},
                                                     {DT_UINT32, DType::UInt32},
                                                     {DT_INT64, DType::Int64},
                                                     {DT_UINT64, DType::UInt64},
                                                     {DT_BOOL, DType::Bool}};
  const auto found = kTypes.find(withoutReference(type));
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

std::string typeNameOf(DataType type) {
  if (const auto known = elementTypeOf(type)) return std::string(nameOf(*known));
  const std::string name = DataType_Name(withoutReference(type));
  if (name.empty()) return std::to_string(type);
  return QString::fromStdString(name).remove("DT_").toLower().toStdString();
}

std::optional<DeclaredShape> declaredShapeIn(const TensorShape& shape) {
  if (shape.unknown_rank()) return {};
  require(shape.dim_size() <= limits::kRank, "a shape is past the limit of {} axes", limits::kRank);
  DeclaredShape declared;
  for (const auto& dimension : shape.dim()) declared.push_back({.length = dimension.size()});
  return declared;
}

Shape knownShapeIn(const TensorShape& shape) {
  Shape known;
  for (const auto& dimension : shape.dim()) known.push_back(dimension.size());
  elementCount(known);
  return known;
}

Tensor AttributeReader::tensor(const TensorProto& proto) {
  Tensor& decoded = decoded_[&proto];
  if (!decoded) decoded = decode(proto);
  return decoded;
}

Tensor AttributeReader::decode(const TensorProto& proto) {
  const std::optional<DType> type = elementTypeOf(proto.dtype());
  if (!type) refuse("tensors of type {} are not supported", typeNameOf(proto.dtype()));
  const Shape shape = knownShapeIn(proto.tensor_shape());
  if (!proto.tensor_content().empty()) return unpack(*type, shape, Bytes::copyOf(proto.tensor_content()));

  // A list that is too short stands for one whose last element repeats, and an empty one for zeros.
  const Tensor listed = listedValues(proto, *type);
  const std::int64_t count = elementCount(shape);
  require(listed.size() <= count, "{} values are given for shape {}", listed.size(), formatShape(shape));
  repeatedBytes_ += std::min(count - listed.size(), limits::kExpandedBytes + 1) * infoOf(*type).storageBytes;
  require(repeatedBytes_ <= limits::kExpandedBytes,
          "constants that repeat a value expand past the limit of {}", formatBytes(limits::kExpandedBytes));
  Tensor full(*type, shape);
  visitStorage(*type, [&]<class T>(T zero) {
    const auto values = listed.values<T>();
    const auto target = full.mutableValues<T>();
    std::fill(std::ranges::copy(values, target.begin()).out, target.end(),
              values.empty() ? zero : values.back());
  });
  return full;
}

Attribute AttributeReader::attribute(const AttrValue& value) {
  switch (value.value_case()) {
    case AttrValue::kI:
      return std::int64_t{value.i()};
    case AttrValue::kB:
      return std::int64_t{value.b() ? 1 : 0};
    case AttrValue::kF:
      return double{value.f()};
    case AttrValue::kS:
      return textOf(value.s());
    case AttrValue::kType:
      return typeNameOf(value.type());
    case AttrValue::kShape:
      return shapeText(value.shape());
    case AttrValue::kFunc:
      return value.func().name();
    case AttrValue::kPlaceholder:
      return "$" + value.placeholder();
    case AttrValue::kTensor:
      if (!elementTypeOf(value.tensor().dtype())) return typeNameOf(value.tensor().dtype());
      return tensor(value.tensor());
    default:
      return listAttribute(value.list());
  }
}

}  // namespace ql::tf
