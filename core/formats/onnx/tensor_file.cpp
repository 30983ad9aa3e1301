#include "core/formats/onnx/tensor_file.h"

#include "core/base/error.h"
#include "core/formats/onnx/message_file.h"
#include "core/formats/onnx/tensor_reader.h"

namespace ql {

Tensor readOnnxTensorFile(const Path& path) {
  onnx::TensorProto proto;
  require(parseMessageFile(path, proto) && proto.has_data_type(),
          "this is not an ONNX tensor, or it is damaged");
  return OnnxTensorReader(folderOf(path)).take(proto);
}

}  // namespace ql
