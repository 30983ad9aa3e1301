// Arrays that are named after tensors: an .npz, or a folder. In a folder, each .npz or numbered folder is a
// run.
#include <algorithm>

#include "core/formats/dumps/dump_formats.h"
#include "core/formats/onnx/tensor_file.h"
#include "core/formats/samples/zip_archive.h"

namespace ql {
namespace {

const QRegularExpression kPlainArray(R"(\.(npy|npz|raw|bin|tensorproto)$)");
/// What trtexec adds to debug tensors, and Vitis AI's PyTorch checker to codes.
const QRegularExpression kPlainMarks(R"(^\d{4}_|(_to_float|_to_int8|_fix|[:_]0)$)");

std::vector<DumpedTensor> tensorsOfNpz(const Path& path) {
  std::vector<DumpedTensor> tensors;
  for (const StoredArray& array : openArrays(path)) tensors.push_back(storedDumpedTensor(array));
  return tensors;
}

DumpedTensor plainTensorOf(const Path& path, const QString& name) {
  using enum DType;
  DumpedTensor tensor = path.ends_with(".npy")
                            ? npyDumpedTensor(path)
                            : rawDumpedTensor(path, {Float32, Int8, UInt8, Float16, Int16, UInt16});
  if (path.ends_with(".tensorproto")) {
    tensor = {.read = [path](DType /*stated*/) {
      return inContext(path, [&] { return readOnnxTensorFile(path); });
    }};
  }
  tensor.label = name.toStdString();
  tensor.names = namesWithout(name.section('.', 0, -2), kPlainMarks);
  return tensor;
}

Dump readPlainDump(const DumpFiles& files) {
  static const QRegularExpression kRun(R"(^([^/]*?(\d+))(?:/(.+)|\.npz)$)");
  std::vector<DumpFile> arrays = files.files;
  std::erase_if(arrays, [&](const DumpFile& file) {
    return files.inFolder && !kPlainArray.match(file.tail).hasMatch();
  });
  // "sample_0" and "sample_1" are runs, but "conv1" beside "pool1" are the first parts of names.
  const auto stemOfRun = [](const DumpFile& file) {
    const QRegularExpressionMatch match = kRun.match(file.relative);
    return match.hasMatch() ? std::optional(match.captured(1).chopped(match.capturedLength(2)))
                            : std::nullopt;
  };
  const bool numbered = files.inFolder && std::ranges::all_of(arrays, [&](const DumpFile& file) {
                          return stemOfRun(file) && stemOfRun(file) == stemOfRun(arrays[0]);
                        });
  DumpRuns runs;
  std::map<std::int64_t, DumpRun> archives;
  for (const DumpFile& file : arrays) {
    const QRegularExpressionMatch match = kRun.match(file.relative);
    const std::int64_t number = numbered ? runNumberOf(match.captured(2)) : 0;
    const std::string label = numbered ? match.captured(1).toStdString() : fileNameOf(files.path);
    if (files.inFolder && !file.path.ends_with(".npz")) {
      runs.add(number, label, plainTensorOf(file.path, numbered ? match.captured(3) : file.relative));
    } else {
      const DumpRun run{file.relative.toStdString(), [path = file.path] { return tensorsOfNpz(path); }};
      archives.emplace(numbered ? number : std::ssize(archives), run);
    }
  }
  Dump dump = runs.finish({});
  if (dump.runs.empty()) dump.runs.assign(archives.begin(), archives.end());
  if (!dump.runs.empty() && dump.runs[0].first == 1) {
    for (auto& run : dump.runs) --run.first;
    dump.notes.push_back(tr("{} is taken for the first sample.", dump.runs[0].second.label));
  }
  return dump;
}

bool holdsPlainArrays(const DumpFiles& files) {
  if (!files.inFolder) return files.start.starts_with(kZipMagic) && isArrayFile(files.path);
  static const QRegularExpression kOfModel(R"(/(config\.json|saved_model\.pb(txt)?|pytorch_model[^/]*)$)");
  return files.anyMatches(kPlainArray) && !files.anyMatches(kOfModel);
}

}  // namespace

DumpFormat plainDumpFormat() { return {holdsPlainArrays, readPlainDump, false}; }

}  // namespace ql
