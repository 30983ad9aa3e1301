#pragma once

#include <onnx/onnx_pb.h>

#include <set>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// Throws Unsupported for strings, complex numbers and numbers that name no type.
DType requireOnnxType(std::int64_t code);

/// Turns the tensors of one file into ours, wherever their values are kept.
class OnnxTensorReader {
 public:
  /// External data is looked for inside `folder`.
  explicit OnnxTensorReader(Path folder) : folder_(std::move(folder)) {}

  /// Empties `proto`, so that weights are not held twice.
  Tensor take(onnx::TensorProto& proto);
  Tensor take(onnx::SparseTensorProto& proto);
  /// The size of all external files met so far.
  std::int64_t externalBytes() const;
  /// Their locations in the folder.
  std::vector<std::string> externalNames() const;

 private:
  Bytes readExternal(const onnx::TensorProto& proto, std::int64_t expectedBytes);

  Path folder_;
  std::set<Path> externalFiles_;
};

}  // namespace ql
