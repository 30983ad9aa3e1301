// What trtexec writes for --exportOutput and --dumpRawBindingsToFile.
#include "core/formats/dumps/dump_formats.h"
#include "core/formats/json/json_file.h"

namespace ql {
namespace {

const QRegularExpression kRawBinding(R"(/([^/]+)\.(input|output)((?:\.\d+)*)\.([a-z]+\d*)\.raw$)");

Shape trtexecShapeOf(const QString& text, char separator) {
  Shape shape;
  for (const QString& length : text.split(separator, Qt::SkipEmptyParts))
    shape.push_back(length.toLongLong());
  return shape;
}

Dump readTrtexecJson(const DumpFiles& files) {
  DumpRuns runs;
  for (const ForeignJson& entry : parseForeignJson(readFile(files.path).text())) {
    const auto name = inJson("name", [&] { return entry.at("name").get<std::string>(); });
    Tensor tensor = inJson(tr("entry '{}'", name), [&] {
      const Shape shape =
          trtexecShapeOf(QString::fromStdString(entry.at("dimensions").get<std::string>()), 'x');
      return jsonNumbers(entry.at("values")).reshaped(shape);
    });
    runs.add(0, fileNameOf(files.path),
             {.label = name, .names = {name}, .read = [tensor](DType /*stated*/) { return tensor; }});
  }
  return runs.finish({.tool = "trtexec", .keepsLayout = true});
}

Dump readTrtexecRaw(const DumpFiles& files) {
  using enum DType;
  static const std::map<QString, DType> kTypes{{"fp32", Float32}, {"fp16", Float16}, {"bf16", BFloat16},
                                               {"int8", Int8},    {"uint8", UInt8},  {"int32", Int32},
                                               {"int64", Int64},  {"bool", Bool}};
  DumpRuns runs;
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch match = kRawBinding.match(file.tail);
    if (!match.hasMatch()) continue;
    if (!kTypes.contains(match.captured(4)))
      refuse("{}: values of this type cannot be read", file.relative.toStdString());
    DumpedTensor tensor =
        rawDumpedTensor(file.path, {kTypes.at(match.captured(4))}, trtexecShapeOf(match.captured(3), '.'));
    tensor.label = file.relative.toStdString();
    tensor.names = {match.captured(1).toStdString()};
    runs.add(0, fileNameOf(files.path), std::move(tensor));
  }
  return runs.finish({.tool = "trtexec"});
}

}  // namespace

DumpFormat trtexecJsonFormat() {
  static const QRegularExpression kStart(R"(^\s*\[\s*\{\s*"name"\s*:\s*"[^"]*"\s*,\s*"dimensions")");
  return {[](const DumpFiles& files) {
            return !files.inFolder && kStart.match(QString::fromStdString(files.start)).hasMatch();
          },
          readTrtexecJson};
}

DumpFormat trtexecRawFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kRawBinding); }, readTrtexecRaw};
}

}  // namespace ql
