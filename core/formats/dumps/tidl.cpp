// TIDL's layer traces. A file has its tensor's data id, and *.layer_info.txt has the names of those.
#include <QDir>

#include "core/formats/dumps/dump_formats.h"

namespace ql {
namespace {

const QRegularExpression kTrace(
    R"(/tidl_trace(?:_subgraph_(\d+)_)?(\d+)(?:_\d+)*_(\d+)_(\d+)x(\d+)(\.y|_float\.bin)$)");

std::vector<Path> layerInfoFiles(const DumpFiles& files) {
  std::vector<Path> paths;
  for (const DumpFile& file : files.files) {
    if (file.path.ends_with("layer_info.txt")) paths.push_back(file.path);
  }
  const QDir beside(QString::fromStdString(files.path + "/../tempDir"));
  if (paths.empty()) {
    for (const QString& name : beside.entryList({"*layer_info.txt"}, QDir::Files))
      paths.push_back(beside.filePath(name).toStdString());
  }
  require(!paths.empty(),
          "TIDL's traces have numbers for names. Copy tempDir/*.layer_info.txt into this folder too");
  return paths;
}

Dump readTidl(const DumpFiles& files) {
  static const QRegularExpression kSubgraph(R"(subgraph_(\d+))");
  std::map<std::pair<int, int>, QString> names;
  for (const Path& path : layerInfoFiles(files)) {
    const int subgraph = kSubgraph.match(QString::fromStdString(fileNameOf(path))).captured(1).toInt();
    for (const QString& line : linesOfDumpFile(path)) {
      const QString row = line.simplified();
      const auto [entry, isNew] =
          names.try_emplace({subgraph, row.section(' ', 1, 1).toInt()}, row.section(' ', 2));
      // Two subgraphs that cannot be told apart must not lend each other their names.
      if (!isNew && entry->second != row.section(' ', 2)) entry->second.clear();
    }
  }
  static const QRegularExpression kMarks("(_original|_netFormat)$");
  DumpRuns runs;
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch match = kTrace.match(file.tail);
    if (!match.hasMatch()) continue;
    using enum DType;
    const bool codes = match.captured(6) == ".y";
    if (codes && QFileInfo::exists(QString::fromStdString(file.path).chopped(2) + "_float.bin")) continue;
    DumpedTensor tensor = rawDumpedTensor(
        file.path, codes ? std::vector{Int8, UInt8, Int16, UInt16, Float32} : std::vector{Float32});
    tensor.label = fileNameOf(file.path);
    tensor.names = namesWithout(names[{match.captured(1).toInt(), match.captured(2).toInt()}], kMarks);
    runs.add(0, fileNameOf(files.path), std::move(tensor));
  }
  return runs.finish({.tool = "TIDL"});
}

}  // namespace

DumpFormat tidlFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kTrace); }, readTidl};
}

}  // namespace ql
