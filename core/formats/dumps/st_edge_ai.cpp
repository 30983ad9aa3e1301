// network_val_io.npz of stedgeai validate. "m_" is the original model, and "c_" the generated code.
#include <algorithm>

#include "core/formats/dumps/dump_formats.h"
#include "core/formats/samples/zip_archive.h"

namespace ql {
namespace {

bool holdsStArrays(const DumpFiles& files) {
  if (files.inFolder || !files.start.starts_with(kZipMagic)) return false;
  const ZipArchive archive(files.path);
  return std::ranges::count(archive.entries(), "c_outputs_1.npy", &ZipArchive::Entry::name) > 0;
}

Dump readStEdgeAi(const DumpFiles& files) {
  static const QRegularExpression kKey(R"(^(m_inputs|c_outputs)_([1-9]\d{0,3})$)");
  DumpRuns runs;
  for (const StoredArray& array : openArrays(files.path)) {
    const QRegularExpressionMatch match = kKey.match(QString::fromStdString(array.name()));
    if (!match.hasMatch()) continue;
    DumpedTensor tensor = storedDumpedTensor(array);
    (match.captured(1) == "m_inputs" ? tensor.input : tensor.output) = match.captured(2).toInt() - 1;
    runs.add(0, fileNameOf(files.path), std::move(tensor));
  }
  return runs.finish({.tool = "ST Edge AI"});
}

}  // namespace

DumpFormat stEdgeAiFormat() { return {holdsStArrays, readStEdgeAi}; }

}  // namespace ql
