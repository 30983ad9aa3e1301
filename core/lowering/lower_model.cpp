#include "core/lowering/lower_model.h"

#include "core/lowering/onnx/lower_onnx.h"
#include "core/lowering/tensorflow/lower_tensorflow.h"
#include "core/lowering/tflite/lower_tflite.h"

namespace ql {

std::shared_ptr<const Plan> lowerModel(const Model& model) {
  switch (model.format) {
    case Format::Onnx:
      return lowerOnnxModel(model);
    case Format::TfLite:
      return lowerTfLite(model);
    default:
      return lowerTensorFlow(model);
  }
}

}  // namespace ql
