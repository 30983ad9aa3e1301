#include "core/formats/samples/npy.h"

#include <QRegularExpression>
#include <QtEndian>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/error.h"
#include "core/tensor/convert.h"
#include "core/tensor/narrow_floats.h"

namespace ql {
namespace {

constexpr std::int64_t kLongestHeader = 65536;
constexpr std::size_t kDataAlignment = 64;

struct TypeCode {
  std::string_view code;
  DType type;
};
constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u1", DType::UInt8},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"b1", DType::Bool},
});

/// The header is a Python dictionary literal with three fixed keys.
QString entryOf(const QString& dictionary, const char* key, const char* valuePattern) {
  const QRegularExpression entry(QString(R"(['"]%1['"]\s*:\s*(?:%2))").arg(key, valuePattern));
  const QRegularExpressionMatch match = entry.match(dictionary);
  require(match.hasMatch(), "the array's header is damaged: its '{}' cannot be read", key);
  return match.captured(1);
}

DType typeOf(std::string_view description) {
  const std::string_view code =
      description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  const auto known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (known != kTypeCodes.end()) return known->type;
  if (code.starts_with('O')) {
    refuse(
        "this array holds Python objects, as a saved list or dictionary does. Save each input as an array of "
        "numbers: numpy.savez(file, name=array)");
  }
  if (code.starts_with('U') || code.starts_with('S'))
    refuse("this array holds text, where numbers are expected");
  refuse("this array holds records or values of NumPy's type '{}', where plain numbers are expected",
         description);
}

Shape shapeOf(const QString& tuple) {
  Shape shape;
  for (QString entry : tuple.split(',')) {
    if (entry.trimmed().isEmpty()) continue;
    bool isNumber = false;
    shape.push_back(entry.remove('L').toLongLong(&isNumber));  // Python 2 wrote 3L.
    require(isNumber, "the array's header is damaged: its '{}' cannot be read", "shape");
  }
  return shape;
}

Tensor toRowMajor(const Tensor& columnMajor) {
  const Shape& shape = columnMajor.shape();
  Tensor result(columnMajor.type(), shape);
  const std::int64_t width = infoOf(result.type()).storageBytes;
  const Shape reversed(shape.rbegin(), shape.rend());
  const Ints strides = stridesOf(shape);
  Ints index(shape.size());
  for (std::int64_t from = 0; from < result.size(); ++from, nextIndex(index, reversed)) {
    std::int64_t to = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      to += index[axis] * strides[shape.size() - 1 - axis];
    std::memcpy(result.mutableBytes() + to * width, columnMajor.bytes() + from * width, width);
  }
  return result;
}

std::string headerFor(DType type, const Shape& shape) {
  std::string lengths;
  for (const std::int64_t length : shape) lengths += std::to_string(length) + ',';
  std::string dictionary = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                       infoOf(type).bits == 8 ? '|' : '<',
                                       std::ranges::find(kTypeCodes, type, &TypeCode::type)->code, lengths);
  const std::size_t used = kNpyMagic.size() + 4 + dictionary.size() + 1;
  dictionary.append((kDataAlignment - used % kDataAlignment) % kDataAlignment, ' ') += '\n';
  const std::string versionAndSize{1, 0, static_cast<char>(dictionary.size() & 0xFF),
                                   static_cast<char>(dictionary.size() >> 8)};
  return std::string(kNpyMagic) + versionAndSize + dictionary;
}

}  // namespace

std::int64_t npyHeaderSize(std::string_view preamble) {
  require(preamble.size() >= kNpyPreambleBytes && preamble.starts_with(kNpyMagic),
          "this is not a NumPy array");
  const int version = static_cast<unsigned char>(preamble[6]);
  if (version < 1 || version > 3) refuse("version {} of NumPy's array format is not supported", version);
  const char* length = preamble.data() + 8;
  const std::int64_t size =
      version == 1 ? 10 + qFromLittleEndian<quint16>(length) : 12LL + qFromLittleEndian<quint32>(length);
  require(size <= kLongestHeader, "the array's header is damaged: it claims {} bytes", size);
  return size;
}

NpyHeader parseNpyHeader(std::string_view start) {
  NpyHeader header{.dataOffset = npyHeaderSize(start)};
  require(header.dataOffset <= std::ssize(start), "the file ends inside the array's header");
  const QString dictionary = QString::fromLatin1(QByteArrayView(start).first(header.dataOffset));
  const std::string description = entryOf(dictionary, "descr", R"(['"]?([^'"]+))").toStdString();
  header.type = typeOf(description);
  header.bigEndian = description.starts_with('>');
  header.fortranOrder = entryOf(dictionary, "fortran_order", "(True|False)") == "True";
  header.shape = shapeOf(entryOf(dictionary, "shape", R"(\(([^)]*)\))"));
  elementCount(header.shape);
  return header;
}

Tensor decodeNpyValues(const NpyHeader& header, const Bytes& values) {
  if (header.bigEndian) {
    const std::int64_t width = infoOf(header.type).bits / 8;
    for (std::int64_t at = 0; at + width <= values.size; at += width) {
      std::reverse(values.data.get() + at, values.data.get() + at + width);
    }
  }
  const Tensor tensor = unpack(header.type, header.shape, values);
  return header.fortranOrder ? toRowMajor(tensor) : tensor;
}

std::string encodeNpy(const Tensor& tensor) {
  const bool isKnown = std::ranges::find(kTypeCodes, tensor.type(), &TypeCode::type) != kTypeCodes.end();
  std::string file = headerFor(isKnown ? tensor.type() : infoOf(tensor.type()).storage, tensor.shape());
  if (tensor.type() != DType::Float16) {
    file.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.byteSize());
    return file;
  }
  for (const float value : tensor.values<float>()) {
    const std::uint16_t bits = encodeFloat16(value);
    file += static_cast<char>(bits & 0xFF);
    file += static_cast<char>(bits >> 8);
  }
  return file;
}

}  // namespace ql
