#include "core/lowering/lower_model.h"

#include "core/lowering/decoder/lower_decoder.h"
#include "core/lowering/onnx/lower_onnx.h"
#include "core/lowering/tensorflow/lower_tensorflow.h"
#include "core/lowering/tflite/lower_tflite.h"

namespace ql {
namespace {

struct FormatLowering {
  Format format;
  std::shared_ptr<const Plan> (*lower)(const Model& model);
};

constexpr std::array kLowerings{
    FormatLowering{Format::Onnx, lowerOnnxModel},        FormatLowering{Format::TfLite, lowerTfLite},
    FormatLowering{Format::TensorFlow, lowerTensorFlow}, FormatLowering{Format::Gguf, lowerDecoder},
    FormatLowering{Format::Safetensors, lowerDecoder},
};
static_assert(hasOneRowPerFormat(kLowerings), "each Format needs one lowering");

}  // namespace

std::shared_ptr<const Plan> lowerModel(const Model& model) {
  return rowOf(kLowerings, model.format).lower(model);
}

}  // namespace ql
