#pragma once

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
/// Enough of a file's start for npyHeaderSize().
constexpr std::int64_t kNpyPreambleBytes = 12;

/// What the start of a NumPy array file says about the values that follow it.
struct NpyHeader {
  DType type = DType::Float32;
  Shape shape;
  bool fortranOrder = false;
  bool bigEndian = false;
  std::int64_t dataOffset = 0;
};

std::int64_t npyHeaderSize(std::string_view preamble);
/// Throws Unsupported for arrays of anything but real numbers and booleans.
NpyHeader parseNpyHeader(std::string_view start);

/// `values`, which it may change, as a row-major tensor of the header's type and shape.
Tensor decodeNpyValues(const NpyHeader& header, const Bytes& values);

/// A whole .npy file. Types that NumPy lacks are widened to float32, int8 or uint8.
std::string encodeNpy(const Tensor& tensor);

}  // namespace ql
