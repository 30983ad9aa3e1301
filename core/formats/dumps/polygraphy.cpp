// What polygraphy run writes for --save-outputs and --save-inputs: JSON with .npy files inside, in base64.
#include "core/formats/dumps/dump_formats.h"
#include "core/formats/json/json_file.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

Tensor decodePolygraphyArray(const ForeignJson& given) {
  const ForeignJson& value = given.contains("values") ? given.at("values") : given;
  if (!value.contains("array"))
    refuse("this is no NumPy array. Save it with a runner that gives NumPy arrays");
  const QString text = QString::fromStdString(value.at("array").get<std::string>());
  // Old versions wrote the bytes as Latin-1.
  const QByteArray file =
      text.mid(1, 5) == "NUMPY" ? text.toLatin1() : QByteArray::fromBase64(text.toLatin1());
  const std::string_view bytes(file.constData(), file.size());
  if (!bytes.starts_with(kNpyMagic)) refuse("this is no .npy file. Save it again with a newer Polygraphy");
  const std::int64_t headerSize = npyHeaderSize(bytes.substr(0, kNpyPreambleBytes));
  const NpyHeader header = parseNpyHeader(bytes.substr(0, headerSize));
  return decodeNpyValues(
      header,
      Bytes::copyOf(bytes).part(header.dataOffset, packedByteSize(header.type, elementCount(header.shape))));
}

using SharedJson = std::shared_ptr<const ForeignJson>;

SharedJson readPolygraphyFile(const Path& path) {
  return std::make_shared<const ForeignJson>(parseForeignJson(readFile(path).text()));
}

std::vector<DumpedTensor> polygraphyTensorsOf(const SharedJson& arrays, const Path& path) {
  require(arrays->is_object(), "arrays by name are expected");
  std::vector<DumpedTensor> tensors;
  for (auto entry = arrays->begin(); entry != arrays->end(); ++entry) {
    const auto read = [array = SharedJson(arrays, &entry.value()),
                       place = tr("{}, array '{}'", path, entry.key())](DType /*stated*/) {
      return inJson(place, [&] { return decodePolygraphyArray(*array); });
    };
    tensors.push_back({.label = entry.key(), .names = {entry.key()}, .read = read});
  }
  return tensors;
}

/// Each call's arrays by name. Of several runners, ONNX Runtime is there to check the other.
std::vector<SharedJson> polygraphyCallsIn(const SharedJson& document, std::vector<std::string>& notes) {
  std::vector<SharedJson> calls;
  if (document->is_array()) {
    for (const ForeignJson& inputs : *document) calls.emplace_back(document, &inputs);
    return calls;
  }
  if (!document->contains("lst")) return {document};
  const ForeignJson& runners = document->at("lst");
  const ForeignJson* chosen = &runners.at(0);
  const auto nameOfRunner = [&] { return chosen->at(0).get<std::string>(); };
  for (const ForeignJson& runner : runners) {
    if (nameOfRunner().starts_with("onnxrt")) chosen = &runner;
  }
  if (runners.size() > 1)
    notes.push_back(tr("Of its {} runners, {} is taken for the device.", runners.size(), nameOfRunner()));
  for (const ForeignJson& call : chosen->at(1)) calls.emplace_back(document, &call.at("outputs"));
  return calls;
}

Dump readPolygraphy(const DumpFiles& files) {
  Dump dump{.tool = "Polygraphy", .keepsLayout = true};
  static const QRegularExpression kNumbered(R"(^(\d+)\.json$)");
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch numbered = kNumbered.match(file.relative);
    if (files.inFolder && !numbered.hasMatch()) continue;
    const Path path = file.path;
    if (!files.inFolder || dump.runs.empty()) {
      const auto calls =
          inJson(fileNameOf(path), [&] { return polygraphyCallsIn(readPolygraphyFile(path), dump.notes); });
      for (std::size_t index = 0; !files.inFolder && index < calls.size(); ++index) {
        const auto list = [call = calls[index], path] {
          return inJson(path, [&] { return polygraphyTensorsOf(call, path); });
        };
        dump.runs.emplace_back(index, DumpRun{tr("iteration {}", index), list});
      }
    }
    if (!files.inFolder) break;
    const auto list = [path] {
      return inJson(path, [&] {
        std::vector<std::string> told;
        const std::vector<SharedJson> calls = polygraphyCallsIn(readPolygraphyFile(path), told);
        require(calls.size() == 1, "one iteration is expected, but there are {}", calls.size());
        return polygraphyTensorsOf(calls[0], path);
      });
    };
    dump.runs.emplace_back(runNumberOf(numbered.captured(1)), DumpRun{fileNameOf(path), list});
  }
  return dump;
}

bool startsAsPolygraphy(const DumpFiles& files, const QRegularExpression& pattern) {
  return pattern.match(QString::fromLatin1(files.start.data(), std::ssize(files.start))).hasMatch();
}

}  // namespace

DumpFormat polygraphyFormat() {
  static const QRegularExpression kStart(R"(^\s*\{\s*("polygraphy_class":\s*"RunResults",\s*)?"lst"\s*:)");
  return {[](const DumpFiles& files) { return startsAsPolygraphy(files, kStart); }, readPolygraphy};
}

DumpFormat polygraphyInputsFormat() {
  static const QRegularExpression kStart(
      R"re(^\s*\[?\s*\{\s*"[^"]*"\s*:\s*\{\s*"(array|polygraphy_class)"\s*:)re");
  return {[](const DumpFiles& files) { return startsAsPolygraphy(files, kStart); }, readPolygraphy};
}

}  // namespace ql
