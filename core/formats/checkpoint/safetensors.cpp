#include <QFileInfo>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QtEndian>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/checkpoint/readers.h"

namespace ql {
namespace {

constexpr std::int64_t kLengthBytes = 8;

/// "BF16" as "bfloat16", "U8" as "uint8".
std::string typeNameOf(const QString& code) {
  for (const auto& [letters, word] :
       {std::pair{"BF", "bfloat"}, {"F", "float"}, {"I", "int"}, {"U", "uint"}}) {
    if (code.startsWith(letters)) return word + code.mid(QString(letters).size()).toLower().toStdString();
  }
  return code.toLower().toStdString();
}

}  // namespace

bool isSafetensorsFile(const Path& file) {
  using namespace std::string_view_literals;
  const std::string start = readFileStart(file, kLengthBytes + 1);
  return start.size() > kLengthBytes && start.ends_with("\0\0\0\0{"sv);
}

Checkpoint readSafetensors(const Path& file) {
  const std::int64_t length = qFromLittleEndian<quint32>(readFile(file, 0, kLengthBytes).data.get());
  require(length <= limits::kCheckpointIndexBytes, "the index is past the limit of {}",
          formatBytes(limits::kCheckpointIndexBytes));
  const Bytes header = readFile(file, kLengthBytes, length);
  QJsonParseError error;
  const QJsonObject root =
      QJsonDocument::fromJson(QByteArrayView(header.text()).first(length).toByteArray(), &error).object();
  if (error.error != QJsonParseError::NoError)
    fail("the index is damaged at byte {}: {}", kLengthBytes + error.offset,
         error.errorString().toStdString());

  const std::int64_t dataBytes = QFileInfo(QString::fromStdString(file)).size() - kLengthBytes - length;
  Checkpoint checkpoint{.format = CheckpointFormat::Safetensors};
  for (auto entry = root.begin(); entry != root.end(); ++entry) {
    if (entry.key() == "__metadata__") continue;
    const QJsonObject tensor = entry->toObject();
    Variable variable{entry.key().toStdString(), Shape{}, typeNameOf(tensor["dtype"].toString())};
    require(tensor["shape"].isArray(), "variable '{}' has no shape", variable.name);
    for (const auto& dimension : tensor["shape"].toArray())
      variable.shape->push_back(dimension.toInteger(-1));
    require(tensor["data_offsets"][1].toInteger() <= dataBytes,
            "the file is cut short: it ends before the values of '{}'", variable.name);
    addVariable(checkpoint, std::move(variable));
  }
  return checkpoint;
}

}  // namespace ql
