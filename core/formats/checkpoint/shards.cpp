#include "core/formats/checkpoint/shards.h"

#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/plain_text.h"

namespace ql {
namespace {

std::vector<Path> listedShards(const Path& index) {
  require(QFileInfo(QString::fromStdString(index)).size() <= limits::kCheckpointIndexBytes,
          "the index is past the limit of {}", formatBytes(limits::kCheckpointIndexBytes));
  const QJsonObject root = QJsonDocument::fromJson(QByteArray::fromStdString(readPlainText(index))).object();
  std::set<Path> shards;
  for (const auto& shard : root["weight_map"].toObject()) {
    const std::string name = shard.toString().toStdString();
    require(!name.empty() && fileNameOf(name) == name, "shard '{}' is not a file beside the list", name);
    shards.insert(folderOf(index) + "/" + name);
  }
  require(!shards.empty(), "the list of shards is damaged or empty");
  return {shards.begin(), shards.end()};
}

/// model-00001-of-00003.safetensors and its like. Where there is a shard 0, the last may be 2 or 3.
std::vector<Path> numberedLike(const Path& file) {
  static const QRegularExpression kShard(R"(^(.*-)(\d{1,6})(-of-0*(\d{1,5})\.\w+)$)");
  const auto match = kShard.match(QString::fromStdString(file));
  const int count = match.captured(4).toInt();
  if (count == 0 || match.captured(2).toInt() > count) return {file};
  const auto pathOf = [&](int shard) {
    return match.captured(1) + QString::number(shard).rightJustified(match.capturedLength(2), '0') +
           match.captured(3);
  };
  const bool fromZero = QFileInfo::exists(pathOf(0));
  const int last = fromZero && !QFileInfo::exists(pathOf(count)) ? count - 1 : count;
  std::vector<Path> shards;
  for (int shard = fromZero ? 0 : 1; shard <= last; ++shard) shards.push_back(pathOf(shard).toStdString());
  return shards;
}

}  // namespace

bool isShardIndex(const Path& file) {
  constexpr std::int64_t kStartBytes = 4096;
  const QByteArray start = QByteArray::fromStdString(readFileStart(file, kStartBytes));
  if (!start.left(16).contains('{')) return false;
  if (start.contains("\"weight_map\"") || file.ends_with(".index.json")) return true;
  // Its metadata may be of any length. Other large JSON files, such as tokenizers, are not read through.
  return start.contains("\"metadata\"") && file.ends_with(".json") &&
         readFileStart(file, limits::kCheckpointIndexBytes).find("\"weight_map\"") != std::string::npos;
}

std::vector<Path> shardsOf(const Path& file) {
  if (isShardIndex(file)) return listedShards(file);
  const Path folder = folderOf(file);
  const QString suffix = QFileInfo(QString::fromStdString(file)).suffix();
  for (const QString& name :
       QDir(QString::fromStdString(folder)).entryList({"*.index*.json"}, QDir::Files, QDir::Name)) {
    if (!name.contains('.' + suffix + '.') && name.count('.') > 2)
      continue;  // It lists another format's files.
    const std::vector<Path> shards =
        inContext(name.toStdString(), [&] { return listedShards(folder + '/' + name.toStdString()); });
    if (std::ranges::count(shards, folder + '/' + fileNameOf(file)) > 0) return shards;
  }
  return numberedLike(file);
}

}  // namespace ql
