#include "core/formats/text/tokenizer.h"

#include <QFileInfo>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/text/pipeline.h"

namespace ql {
namespace {

Path tokenizerFileIn(const Path& folder) {
  for (const char* name : {"tokenizer.json", "tokenizer.model", "spiece.model"}) {
    Path file = folder + '/' + name;
    if (QFileInfo(QString::fromStdString(file)).isFile()) return file;
  }
  return {};
}

bool startsLikeJson(const Path& file) {
  constexpr std::int64_t kStartBytes = 64;
  const std::string start = readFileStart(file, kStartBytes);
  // A SentencePiece model starts with a line feed and a length, which may be the code of a brace.
  return start.find('{') != std::string::npos && start.find('"') != std::string::npos &&
         !file.ends_with(".model");
}

text::Pipeline pipelineIn(const Path& file) {
  rejectFailedDownload(file);
  if (isGgufFile(file)) return text::pipelineOfGguf(GgufFile(file));
  require(QFileInfo(QString::fromStdString(file)).size() <= limits::kMetadataBytes,
          "the file is past the limit of {}", formatBytes(limits::kMetadataBytes));
  return startsLikeJson(file) ? text::pipelineOfJson(file)
                              : text::pipelineOfSentencePiece(readFile(file).text());
}

}  // namespace

std::shared_ptr<const Tokenizer> readTokenizer(const Path& path) {
  const Path file = isFolder(path) ? tokenizerFileIn(path) : path;
  require(!file.empty(), "{}: there is no tokenizer.json or tokenizer.model in this folder", path);
  return inContext(file, [&] { return text::tokenizerOf(pipelineIn(file)); });
}

Path tokenizerFileFor(const Path& model) {
  if (isFolder(model)) return tokenizerFileIn(model);
  if (isGgufFile(model) && GgufFile(model).has("tokenizer.ggml.tokens")) return model;
  const Path folder = folderOf(model);
  const Path beside = tokenizerFileIn(folder);
  // A hub keeps exports one folder down.
  return beside.empty() && fileNameOf(folder) == "onnx" ? tokenizerFileIn(folderOf(folder)) : beside;
}

bool looksLikeTokenizer(const Path& path) {
  if (!QFileInfo(QString::fromStdString(path)).isFile()) return false;
  if (path.ends_with(".model")) return readFileStart(path, 3).starts_with('\n');
  constexpr std::int64_t kStartBytes = 1024;
  return startsLikeJson(path) &&
         readFileStart(path, kStartBytes).find("\"added_tokens\"") != std::string::npos;
}

}  // namespace ql
