// Vitis AI's codes: from decent_q's simulation, from a board under XLNX_ENABLE_DUMP, and from xdputil run.
#include <QFileInfo>

#include "core/formats/dumps/dump_formats.h"

namespace ql {
namespace {

const QRegularExpression kDecentResult(R"(/(dump_results_(\d+))/([^/]+)\.(bin|txt)$)");
const QRegularExpression kBoardResult(R"(/(?:input|internal|output)/\d+\.[^/]+\.bin$)");
const QRegularExpression kBatchResult(R"(/(\d+)\.([^/]+)\.bin$)");
const QRegularExpression kVitisMarks(R"((_float|_aquant|_(inserted_)?fix(_\d+)?|_(up|down)load_\d+|_)$)");

Dump readDecentQ(const DumpFiles& files) {
  DumpRuns runs;
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch match = kDecentResult.match(file.tail);
    if (!match.hasMatch()) continue;
    const bool isText = match.captured(4) == "txt";
    if (isText && QFileInfo::exists(QString::fromStdString(file.path).chopped(3) + "bin")) continue;
    const QString name = match.captured(3);
    const DType type = name.endsWith("_float") ? DType::Float32 : DType::Int8;
    DumpedTensor tensor = isText ? textDumpedTensor(file.path, type) : rawDumpedTensor(file.path, {type});
    tensor.label = fileNameOf(file.path);
    tensor.names = namesWithout(name, kVitisMarks);
    tensor.rounded = name.contains("_aquant");
    runs.add(runNumberOf(match.captured(2)), match.captured(1).toStdString(), std::move(tensor));
  }
  return runs.finish({.tool = "decent_q", .keepsLayout = true, .powersOfTwo = true});
}

Dump readVitisBatches(const DumpFiles& files) {
  DumpRuns runs;
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch match = kBatchResult.match(file.tail);
    if (!match.hasMatch()) continue;
    DumpedTensor tensor = rawDumpedTensor(file.path, {DType::Int8, DType::Float32});
    const QString folder = file.relative.section('/', 0, -2);
    tensor.label = (folder + (folder.isEmpty() ? "*." : "/*.") + match.captured(2) + ".bin").toStdString();
    tensor.names = namesWithout(match.captured(2), kVitisMarks);
    const std::int64_t number = runNumberOf(match.captured(1));
    runs.add(number, tr("batch index {}", number), std::move(tensor));
  }
  return runs.finish({.tool = "Vitis AI", .powersOfTwo = true});
}

}  // namespace

DumpFormat decentQFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kDecentResult); }, readDecentQ};
}

DumpFormat vitisBoardFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kBoardResult); }, readVitisBatches};
}

DumpFormat xdputilFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kBatchResult); }, readVitisBatches, false};
}

}  // namespace ql
