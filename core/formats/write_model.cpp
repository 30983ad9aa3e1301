#include "core/formats/write_model.h"

#include "core/base/error.h"
#include "core/formats/onnx/onnx_writer.h"
#include "core/formats/tflite/write_tflite.h"

namespace ql {
namespace {

struct Writer {
  Format format;
  ModelFiles (*encode)(const DerivedModel& derived, const Path& path) = nullptr;
  void (*requireWritable)(const Model& source) = nullptr;
};

constexpr std::array kWriters{
    Writer{Format::Onnx, encodeOnnxModel},
    Writer{Format::TfLite, encodeTfLite, requireWritableTfLite},
    Writer{Format::TensorFlow},
    Writer{Format::Gguf},
    Writer{Format::Safetensors},
};
static_assert(hasOneRowPerFormat(kWriters), "each Format says whether it can be written");

}  // namespace

ModelFiles encodeModel(const DerivedModel& derived, const Path& path) {
  requireWritable(*derived.source);
  return rowOf(kWriters, derived.source->format).encode(derived, path);
}

void requireWritable(const Model& source) {
  const Writer& writer = rowOf(kWriters, source.format);
  if (writer.encode == nullptr) refuse("{} models cannot be written", nameOf(source.format));
  if (writer.requireWritable != nullptr) writer.requireWritable(source);
}

}  // namespace ql
