#include "core/tensor/convert.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/error.h"
#include "core/tensor/narrow_floats.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read without swapping bytes");

template <class To, class From>
To convertElement(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::isnan(value)) return 0;
    if (std::is_same_v<To, std::uint64_t> && value >= 0x1p63 && value < 0x1p64) return static_cast<To>(value);
    if (value >= 0x1p63) return static_cast<To>(std::numeric_limits<std::int64_t>::max());
    return static_cast<To>(static_cast<std::int64_t>(std::max<double>(value, -0x1p63)));
  } else {
    return static_cast<To>(value);
  }
}

/// Keeps the low `bits` of a byte, with their sign where the type has one.
std::uint8_t wrapSubByte(std::uint8_t byte, const DTypeInfo& info) {
  const int spare = 8 - info.bits;
  const auto high = static_cast<std::uint8_t>(byte << spare);
  return info.lowest < 0 ? static_cast<std::int8_t>(high) >> spare : high >> spare;
}

std::span<std::uint8_t> bytesOf(Tensor& tensor) {
  return {reinterpret_cast<std::uint8_t*>(tensor.mutableBytes()), static_cast<std::size_t>(tensor.size())};
}

const std::vector<float>& float16Table() {
  static const std::vector<float> table = [] {
    std::vector<float> values(1 << 16);
    for (std::uint32_t bits = 0; bits < values.size(); ++bits)
      values[bits] = decodeNarrowFloat(bits, DType::Float16);
    return values;
  }();
  return table;
}

}  // namespace

Tensor cast(const Tensor& tensor, DType type) {
  require(static_cast<bool>(tensor), "a required input is missing");
  if (tensor.packedRows() != nullptr) {
    const Tensor decoded = rowsOf(tensor, 0, rowCountOf(tensor)).reshaped(tensor.shape());
    return cast(decoded.relabelled(tensor.type()), type);
  }
  if (tensor.type() == type || infoOf(tensor.type()).storage == type) return tensor.relabelled(type);
  Tensor result(type, tensor.shape());
  visitStorage(tensor.type(), [&]<class From>(From) {
    const auto source = tensor.values<From>();
    if (type == DType::Bool) {
      std::ranges::transform(source, bytesOf(result).begin(), [](From value) { return value != 0; });
      return;
    }
    visitStorage(type, [&]<class To>(To) {
      To* target = result.mutableValues<To>().data();
      for (std::size_t i = 0; i < source.size(); ++i) target[i] = convertElement<To>(source[i]);
    });
  });
  if (isNarrowFloat(type)) roundToNarrowFloat(result.mutableValues<float>(), type);
  if (isInteger(type) && infoOf(type).bits < 8) {
    for (std::uint8_t& byte : bytesOf(result)) byte = wrapSubByte(byte, infoOf(type));
  }
  return result;
}

std::int64_t packedByteSize(DType type, std::int64_t count) { return (count * infoOf(type).bits + 7) / 8; }

Tensor unpack(DType type, const Shape& shape, const Bytes& bytes) {
  const DTypeInfo& info = infoOf(type);
  const std::int64_t count = elementCount(shape);
  if (bytes.size != packedByteSize(type, count)) {
    fail("a {} tensor of shape {} takes {} bytes, but has {}", info.name, formatShape(shape),
         packedByteSize(type, count), bytes.size);
  }
  if (count == 0) return {type, shape};
  if (info.bits == 8 * info.storageBytes) {
    const Tensor shared(type, shape, bytes.data);
    const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data.get()) % info.storageBytes == 0;
    return aligned ? shared : shared.clone();
  }

  const auto* source = reinterpret_cast<const std::uint8_t*>(bytes.data.get());
  const auto patternAt = [&](std::int64_t i) -> std::uint32_t {
    if (info.bits == 16) return source[2 * i] | (source[2 * i + 1] << 8);
    return (source[i * info.bits / 8] >> (i * info.bits % 8)) & ((1U << info.bits) - 1);
  };
  Tensor result(type, shape);
  if (isInteger(type)) {
    const auto target = bytesOf(result);
    for (std::int64_t i = 0; i < count; ++i) target[i] = wrapSubByte(patternAt(i), info);
    return result;
  }
  const auto target = result.mutableValues<float>();
  if (type == DType::Float16) {
    const std::vector<float>& table = float16Table();
    for (std::int64_t i = 0; i < count; ++i) target[i] = table[patternAt(i)];
  } else if (type == DType::BFloat16) {
    for (std::int64_t i = 0; i < count; ++i) target[i] = std::bit_cast<float>(patternAt(i) << 16);
  } else {
    for (std::int64_t i = 0; i < count; ++i) target[i] = decodeNarrowFloat(patternAt(i), type);
  }
  return result;
}

std::string pack(const Tensor& tensor) {
  const DType type = tensor.type();
  const int bits = infoOf(type).bits;
  if (!isNarrowFloat(type) && bits >= 8)
    return {reinterpret_cast<const char*>(tensor.bytes()), static_cast<std::size_t>(tensor.byteSize())};
  if (isFloat(type) && bits != 16) refuse("tensors of {} cannot be written", nameOf(type));
  std::string bytes(packedByteSize(type, tensor.size()), '\0');
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    if (isFloat(type)) {
      const float value = tensor.values<float>()[index];
      const std::uint32_t pattern =
          type == DType::Float16 ? encodeFloat16(value) : std::bit_cast<std::uint32_t>(value) >> 16;
      bytes[2 * index] = static_cast<char>(pattern);
      bytes[2 * index + 1] = static_cast<char>(pattern >> 8);
    } else {
      const int code = std::to_integer<int>(tensor.bytes()[index]) & ((1 << bits) - 1);
      char& byte = bytes[index * bits / 8];
      byte = static_cast<char>(byte | code << (index * bits % 8));
    }
  }
  return bytes;
}

}  // namespace ql
