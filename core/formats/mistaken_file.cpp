#include "core/formats/mistaken_file.h"

#include <QByteArray>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/formats/samples/npy.h"
#include "core/formats/samples/zip_archive.h"

namespace ql {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kStartBytes = 256;

constexpr const char* kPyTorch = trLater(
    "this is a PyTorch file, and QuantLens needs a graph. Export one with torch.onnx.export(model, "
    "example_inputs, \"model.onnx\")");
constexpr const char* kKeras = trLater(
    "this is a Keras file. Load it in Keras, and convert it with "
    "tf.lite.TFLiteConverter.from_keras_model(model) or model.export(\"model.onnx\", format=\"onnx\")");
constexpr const char* kSafetensors = trLater(
    "this safetensors file holds weights, but no graph. Give its folder with the config.json, or export the "
    "model to ONNX, with optimum-cli export "
    "onnx or torch.onnx.export");
constexpr const char* kPickle = trLater(
    "this is a Python pickle, such as an old PyTorch file. Export the model to ONNX, for example with "
    "torch.onnx.export");
constexpr const char* kArrays =
    trLater("this file holds NumPy arrays, which can be a model's inputs, but not a model");
constexpr const char* kArchive = trLater("this is a compressed archive. Unpack it, and open the model in it");

struct Sign {
  std::string_view text;
  const char* message;
};

constexpr auto kFileStarts = std::to_array<Sign>({
    {"\x89HDF\r\n", kKeras},
    {"\x80\x02", kPickle},
    {"\x80\x03", kPickle},
    {"\x80\x04", kPickle},
    {"\x80\x05", kPickle},
    {kNpyMagic, kArrays},
    {"\x1F\x8B\x08", kArchive},
    {"\xFD"
     "7zXZ",
     kArchive},
});

constexpr auto kZipEntryEnds = std::to_array<Sign>({
    {"data.pkl", kPyTorch},
    {"archive_format", kPyTorch},
    {"serialized_exported_program.json", kPyTorch},
    {"model.weights.h5", kKeras},
    {".npy", kArrays},
});

/// The length of a JSON header, then the header.
bool isSafetensors(std::string_view start) { return start.size() > 9 && start.substr(4, 5) == "\0\0\0\0{"sv; }

const char* describeZip(const Path& path) {
  const ZipArchive archive(path);
  for (const Sign& sign : kZipEntryEnds) {
    const auto matches = [&](const ZipArchive::Entry& entry) { return entry.name.ends_with(sign.text); };
    if (std::ranges::any_of(archive.entries(), matches)) return sign.message;
  }
  return kArchive;
}

}  // namespace

void rejectFailedDownload(const Path& path) {
  const std::string start = readFileStart(path, kStartBytes);
  require(!start.empty(), "this file is empty. The download or export that wrote it may have failed");
  require(start != std::string(kStartBytes, '\0'),
          "this file starts with nothing but zeros, as an unfinished download does");
  require(
      !start.starts_with("version https://git-lfs"),
      "this is a Git LFS pointer, not the file that it stands for. Run \"git lfs pull\" in its repository");
  const QByteArray text = QByteArray::fromStdString(start).trimmed().toLower();
  require(!text.startsWith("<!doctype html") && !text.startsWith("<html"),
          "this is a web page, saved in place of the file. Download it again, by the link to the raw file");
}

void rejectMistakenModel(const Path& path) {
  if (isFolder(path)) return;
  rejectFailedDownload(path);
  const std::string start = readFileStart(path, kStartBytes);
  if (isSafetensors(start)) fail(kSafetensors);
  if (start.starts_with(kZipMagic)) fail(describeZip(path));
  require(start.find("ORTM") != 4,
          "this is in ONNX Runtime's own .ort format, which is not read. Give the .onnx file that it was "
          "made from");
  require(
      start.find("ET12") != 4,
      "this is an ExecuTorch program, which is not read. Export the model to ONNX with torch.onnx.export");
  // A TensorFlow Lite file starts with an offset, which may look like anything.
  if (start.find("TFL3") == 4) return;
  for (const Sign& sign : kFileStarts) {
    if (start.starts_with(sign.text)) fail(sign.message);
  }
}

}  // namespace ql
