#pragma once

#include <onnx/onnx_pb.h>

#include "core/formats/external_files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// Throws Unsupported for strings, complex numbers and numbers that name no type.
DType requireOnnxType(std::int64_t code);

/// Turns the tensors of one file into ours, wherever their values are kept.
class OnnxTensorReader {
 public:
  /// External data is looked for inside `folder`.
  explicit OnnxTensorReader(Path folder) : external_(std::move(folder)) {}

  /// Empties `proto`, so that weights are not held twice.
  Tensor take(onnx::TensorProto& proto);
  Tensor take(onnx::SparseTensorProto& proto);
  const ExternalFiles& externalFiles() const { return external_; }

 private:
  Bytes readExternal(const onnx::TensorProto& proto, std::int64_t expectedBytes);

  ExternalFiles external_;
};

}  // namespace ql
