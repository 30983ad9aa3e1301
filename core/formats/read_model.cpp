#include "core/formats/read_model.h"

#include "core/base/error.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/gguf/read_gguf.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/onnx/onnx_reader.h"
#include "core/formats/safetensors/read_safetensors_model.h"
#include "core/formats/tensorflow/read_tensorflow.h"
#include "core/formats/tflite/read_tflite.h"

namespace ql {
namespace {

struct Reader {
  Format format;
  bool (*recognizes)(const Path& path);
  Model (*read)(const Path& path);
  bool takesFolders = false;
};

/// Formats with the surest signature come first.
constexpr std::array kReaders{
    Reader{Format::Gguf, isGgufFile, readGgufModel},
    Reader{Format::TensorFlow, isTensorFlowModel, readTensorFlowModel, /*takesFolders=*/true},
    Reader{Format::Safetensors, isSafetensorsModel, readSafetensorsModel, /*takesFolders=*/true},
    Reader{Format::TfLite, looksLikeTfLite, readTfLite},
    Reader{Format::Onnx, isOnnxModel, readOnnxModel},
};
static_assert(hasOneRowPerFormat(kReaders), "each Format needs one reader");

const Reader* readerFor(const Path& path) {
  for (const Reader& reader : kReaders) {
    if (!reader.takesFolders && isFolder(path)) continue;
    if (reader.recognizes(path)) return &reader;
  }
  return nullptr;
}

}  // namespace

std::optional<Format> detectModelFormat(const Path& path) {
  const Reader* reader = inContext(path, [&] { return readerFor(path); });
  return reader != nullptr ? std::optional(reader->format) : std::nullopt;
}

std::shared_ptr<const Model> readModel(const Path& path) {
  return inContext(path, [&] {
    rejectMistakenModel(path);
    const Reader* reader = readerFor(path);
    require(reader != nullptr || !isFolder(path),
            "this folder is not a SavedModel, and holds no model of a hub. Give the model's file");
    require(reader != nullptr,
            "this is not an ONNX, TensorFlow Lite, TensorFlow or GGUF model, or it is damaged");
    Model model = reader->read(path);
    model.path = path;
    model.format = reader->format;
    return std::make_shared<const Model>(std::move(model));
  });
}

std::shared_ptr<const Model> readSignature(std::shared_ptr<const Model> model, const std::string& signature) {
  if (model->signatures.empty()) return model;
  Model other = inContext(model->path, [&] { return readTfLiteSignature(model->path, signature); });
  other.path = model->path;
  other.format = model->format;
  return std::make_shared<const Model>(std::move(other));
}

}  // namespace ql
