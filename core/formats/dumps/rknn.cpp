// The snapshot of RKNN's accuracy_analysis: one sample, from the simulator and perhaps from a board.
#include <QDir>

#include <set>

#include "core/formats/dumps/dump_formats.h"

namespace ql {
namespace {

const QRegularExpression kRknnResult(R"(/(simulator|runtime)/(npy/[^/]+\.npy|[^/]+\.txt)$)");

/// The lines of a file beside the folders of tensors; none if it is not there.
QStringList snapshotLines(const Path& tensor, const char* name) {
  const QFileInfo file(QString::fromStdString(tensor));
  const QString path = file.path() + (file.suffix() == "npy" ? "/../../" : "/../") + name;
  return QFileInfo::exists(path) ? linesOfDumpFile(path.toStdString()) : QStringList();
}

Dump readRknn(const DumpFiles& files) {
  std::map<QString, std::map<QString, Path>> pathsBySource;
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch match = kRknnResult.match(file.tail);
    if (!match.hasMatch()) continue;
    // The text twin has only six decimals.
    Path& path = pathsBySource[match.captured(1)][QFileInfo(match.captured(2)).completeBaseName()];
    if (!path.ends_with(".npy")) path = file.path;
  }
  const bool fromBoard = pathsBySource.contains("runtime");
  const std::map<QString, Path>& paths = pathsBySource[fromBoard ? "runtime" : "simulator"];

  std::map<QString, QString> nameOfStem;
  for (const QString& line : snapshotLines(paths.begin()->second, "map_name_to_file.txt")) {
    const QString row = line.simplified();
    nameOfStem[QFileInfo(row.section(' ', -1)).completeBaseName()] = row.section(' ', 0, -2);
  }
  // A row without figures is an operator that was fused with the next: no device holds its result.
  static const QRegularExpression kFusedRow(R"(^\[\w+\] ([^|]+)$)");
  std::set<QString> fused;
  for (const QString& line : snapshotLines(paths.begin()->second, "error_analysis.txt"))
    fused.insert(kFusedRow.match(line.simplified()).captured(1));

  static const QRegularExpression kMarks("(_int8|_int16|_float16|_mm|_conv|-rs|_rs)$");
  DumpRuns runs;
  for (const auto& [stem, path] : paths) {
    const QString name = nameOfStem.contains(stem) ? nameOfStem[stem] : stem;
    if (fused.contains(name)) continue;
    DumpedTensor tensor =
        path.ends_with(".npy") ? npyDumpedTensor(path) : textDumpedTensor(path, DType::Float32);
    tensor.label = fileNameOf(path);
    tensor.names = namesWithout(name, kMarks);
    tensor.rounded = name.endsWith("_int8");
    runs.add(0, fromBoard ? "runtime" : "simulator", std::move(tensor));
  }
  return runs.finish({.tool = fromBoard ? "RKNN runtime" : "RKNN simulator"});
}

}  // namespace

DumpFormat rknnFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kRknnResult); }, readRknn};
}

}  // namespace ql
