#include "core/formats/tensorflow/graph_file.h"

#include <QFileInfo>
#include <QRegularExpression>
#include <QTextStream>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql::tf {
namespace {

enum class Container : std::uint8_t { GraphDef, MetaGraph, SavedModel };

struct Encoding {
  Container container;
  bool isText = false;
};

constexpr std::int64_t kSniffedBytes = 16 << 10;
// The first byte of a message or string in field 1, 2, 4 and 5.
constexpr char kField1 = 0x0A;
constexpr char kField2 = 0x12;
constexpr char kField4 = 0x22;
constexpr char kField5 = 0x2A;

/// The content of the field that `bytes` starts with, as far as it was read. Moves `bytes` past it.
std::optional<std::string_view> takeField(std::string_view& bytes, char tag) {
  if (!bytes.starts_with(tag)) return {};
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()) + 1,
                                                static_cast<int>(bytes.size()) - 1);
  std::uint32_t length = 0;
  if (!stream.ReadVarint32(&length)) return {};
  const std::size_t start = 1 + stream.CurrentPosition();
  const std::string_view content = bytes.substr(start, length);
  bytes.remove_prefix(start + content.size());
  return content;
}

/// A node with a name, then an operator.
bool startsGraphDef(std::string_view bytes) {
  auto node = takeField(bytes, kField1);
  if (!node || !takeField(*node, kField1)) return false;
  const auto op = takeField(*node, kField2);
  return op && !op->empty() && (std::isalpha(static_cast<unsigned char>(op->front())) || op->front() == '_');
}

/// Information that holds a list of operators, or else is short and followed by a graph.
bool startsMetaGraph(std::string_view bytes) {
  if (auto info = takeField(bytes, kField1)) {
    takeField(*info, kField1);
    const auto operators = takeField(*info, kField2);
    if (operators && operators->starts_with(kField1)) return true;
    if (!info->empty() && !info->starts_with(kField4) && !info->starts_with(kField5)) return false;
  }
  const auto graph = takeField(bytes, kField2);
  return graph && startsGraphDef(*graph);
}

/// Schema version 1. An ONNX model starts alike, but its field 2 is the name of its producer.
bool startsSavedModel(std::string_view bytes) {
  if (bytes.starts_with("\x08\x01")) bytes.remove_prefix(2);
  const auto meta = takeField(bytes, kField2);
  return meta && startsMetaGraph(*meta);
}

QString decodeText(std::string_view bytes) {
  return QTextStream(QByteArray::fromRawData(bytes.data(), bytes.size())).readAll();
}

std::optional<Encoding> encodingOf(const Path& path) {
  const std::string start = readFileStart(path, kSniffedBytes);
  if (startsGraphDef(start)) return Encoding{Container::GraphDef};
  if (startsMetaGraph(start)) return Encoding{Container::MetaGraph};
  if (startsSavedModel(start)) return Encoding{Container::SavedModel};
  static const QRegularExpression kFirstField(
      R"(^(?:\s|#[^\n]*+)*+(?:(?:(node|versions|library)|(meta_info_def|graph_def)|meta_graphs)\s*:?\s*[{<])"
      R"(|saved_model_schema_version\s*:))");
  const QRegularExpressionMatch match = kFirstField.match(decodeText(start));
  if (!match.hasMatch()) return {};
  if (match.hasCaptured(1)) return Encoding{Container::GraphDef, true};
  return Encoding{match.hasCaptured(2) ? Container::MetaGraph : Container::SavedModel, true};
}

/// For a folder, the SavedModel in it, or nothing.
Path fileOf(const Path& path) {
  if (!isFolder(path)) return path;
  for (const char* name : {"/saved_model.pb", "/saved_model.pbtxt"}) {
    if (QFileInfo(QString::fromStdString(path + name)).isFile()) return path + name;
  }
  return {};
}

struct FirstError : google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view cause) override {
#else
  void AddError(int line, int column, const std::string& cause) override {
#endif
    if (message.empty()) message = tr("line {}, column {}: {}", line + 1, column + 1, cause);
  }
  std::string message;
};

void parse(const Bytes& bytes, bool isText, google::protobuf::Message& message) {
  require(bytes.size <= INT32_MAX, "the file is larger than the 2 GiB that its format allows");
  if (!isText) {
    require(parseQuietly(bytes.text(), message), "this TensorFlow graph is damaged or cut short");
    return;
  }
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(limits::kNesting);
  if (!parser.ParseFromString(decodeText(bytes.text()).toStdString(), &message)) throw Error(error.message);
}

}  // namespace

bool parseQuietly(std::string_view bytes, google::protobuf::Message& message) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const google::protobuf::LogSilencer silencer;  // Later ones log through Abseil, which has no such scope.
#endif
  return bytes.size() <= INT32_MAX && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

bool isGraphFile(const Path& path) {
  const Path file = fileOf(path);
  return !file.empty() && encodingOf(file).has_value();
}

GraphFile readGraphFile(const Path& path) {
  const Path file = fileOf(path);
  require(!file.empty(), "this folder holds no saved_model.pb");
  const std::optional<Encoding> encoding = encodingOf(file);
  require(encoding.has_value(), "this is not a TensorFlow graph");
  const Bytes bytes = readFile(file);
  const auto meta = std::make_shared<MetaGraphDef>();
  if (encoding->container == Container::GraphDef) {
    parse(bytes, encoding->isText, *meta->mutable_graph_def());
    return {"GraphDef", bytes.size, meta};
  }
  if (encoding->container == Container::MetaGraph) {
    parse(bytes, encoding->isText, *meta);
    return {"MetaGraph", bytes.size, meta};
  }
  SavedModel saved;
  parse(bytes, encoding->isText, saved);
  auto& graphs = *saved.mutable_meta_graphs();
  require(!graphs.empty(), "the SavedModel holds no graph");
  const auto served = std::find_if(graphs.begin(), graphs.end(), [](const MetaGraphDef& graph) {
    const auto& tags = graph.meta_info_def().tags();
    return std::find(tags.begin(), tags.end(), "serve") != tags.end();
  });
  meta->Swap(served != graphs.end() ? &*served : &graphs[0]);
  return {"SavedModel", bytes.size, meta};
}

}  // namespace ql::tf
