#include "core/formats/checkpoint/checkpoint.h"

#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>

#include <array>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/checkpoint/readers.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/samples/array_file.h"

namespace ql {
namespace {

constexpr int kMostFilesTried = 200;

bool isFile(const Path& path) { return QFileInfo(QString::fromStdString(path)).isFile(); }

/// The list of shards that Hugging Face's libraries write.
bool isShardList(const Path& file) {
  const QByteArray start = QByteArray::fromStdString(readFileStart(file, 4096));
  return start.left(16).contains('{') && start.contains("\"weight_map\"");
}

bool holdsWeights(const Path& file) { return isSafetensorsFile(file) || isPyTorchFile(file); }

std::vector<Path> listedShards(const Path& list) {
  const QJsonObject root =
      QJsonDocument::fromJson(QByteArray::fromStdString(readFileStart(list, limits::kCheckpointIndexBytes)))
          .object();
  std::set<Path> shards;
  for (const auto& shard : root["weight_map"].toObject()) {
    const std::string name = shard.toString().toStdString();
    require(!name.empty() && fileNameOf(name) == name, "shard '{}' is not a file beside the list", name);
    shards.insert(folderOf(list) + "/" + name);
  }
  require(!shards.empty(), "the list of shards is damaged or empty");
  return {shards.begin(), shards.end()};
}

/// All of model-00001-of-00003.safetensors and its like; or just the file.
std::vector<Path> shardsAround(const Path& file) {
  static const QRegularExpression kShard(R"(^(.*-)(\d{5})(-of-(\d{5})\.\w+)$)");
  const auto match = kShard.match(QString::fromStdString(file));
  const int count = match.captured(4).toInt();
  if (match.captured(2).toInt() < 1 || match.captured(2).toInt() > count) return {file};
  std::vector<Path> shards;
  for (int shard = 1; shard <= count; ++shard)
    shards.push_back(
        fmt::format("{}{:05}{}", match.captured(1).toStdString(), shard, match.captured(3).toStdString()));
  return shards;
}

/// One file for each checkpoint in a folder that has no TensorFlow checkpoint.
std::vector<Path> checkpointsIn(const Path& folder) {
  std::set<Path> found;
  const auto entries =
      QDir(QString::fromStdString(folder)).entryInfoList(QDir::Files | QDir::Readable, QDir::Name);
  for (const QFileInfo& entry : entries.mid(0, kMostFilesTried)) {
    const Path file = entry.filePath().toStdString();
    if (holdsWeights(file)) found.insert(shardsAround(file).front());
  }
  // A trainer's folder also has its optimizer and its arguments, and a hub's has the weights twice.
  for (const char* start : {"model.", "model-", "pytorch_model"}) {
    for (const Path& file : found) {
      if (fileNameOf(file).starts_with(start)) return {file};
    }
  }
  return {found.begin(), found.end()};
}

Checkpoint readWeights(const Path& file) {
  rejectFailedDownload(file);
  if (isSafetensorsFile(file)) return readSafetensors(file);
  if (isPyTorchFile(file)) return readPyTorch(file);
  require(isArrayFile(file),
          "this is not a TensorFlow, PyTorch, safetensors or .npz checkpoint, or it is damaged");
  Checkpoint checkpoint{.format = CheckpointFormat::Npz};
  for (const StoredArray& array : openArrays(file)) {
    require(!array.name().empty(),
            "this file holds one array without a name, where a checkpoint is expected");
    addVariable(checkpoint, {array.name(), array.shape(), std::string(nameOf(array.type()))});
  }
  return checkpoint;
}

Checkpoint readShards(const Path& file) {
  const std::vector<Path> shards = isShardList(file) ? listedShards(file) : shardsAround(file);
  Checkpoint whole;
  if (shards == std::vector{file}) {
    whole = readWeights(file);
  } else {
    for (const Path& shard : shards) {
      Checkpoint part = inContext(fileNameOf(shard), [&] { return readWeights(shard); });
      whole.format = part.format;
      for (Variable& variable : part.variables) addVariable(whole, std::move(variable));
    }
  }
  whole.path = file;
  whole.files = shards;
  return whole;
}

}  // namespace

std::string_view nameOf(CheckpointFormat format) {
  constexpr std::array kNames{"TensorFlow", "safetensors", "PyTorch", "NumPy"};
  return kNames.at(static_cast<int>(format));
}

void addVariable(Checkpoint& checkpoint, Variable variable) {
  require(checkpoint.variables.size() < limits::kCheckpointVariables,
          "the checkpoint is past the limit of {} variables", limits::kCheckpointVariables);
  if (variable.shape)
    inContext(tr("variable '{}'", variable.name), [&] { return elementCount(*variable.shape); });
  checkpoint.variables.push_back(std::move(variable));
}

bool looksLikeCheckpoint(const Path& path) {
  return inContext(path, [&] {
    if (path.ends_with(".meta") || fileNameOf(path).starts_with("saved_model.pb")) return false;
    if (!TensorBundle::prefixesAt(path).empty()) return true;
    if (isFolder(path)) return !checkpointsIn(path).empty();
    return isFile(path) && (holdsWeights(path) || isShardList(path));
  });
}

Checkpoint readCheckpoint(const Path& path) {
  return inContext(path, [&] {
    std::vector<Path> found = TensorBundle::prefixesAt(path);
    const bool isBundle = !found.empty();
    if (!isBundle) found = isFolder(path) ? checkpointsIn(path) : std::vector{path};
    require(!found.empty(), "this folder holds no checkpoint");
    if (found.size() > 1) {
      fail("this folder holds {} checkpoints, such as {} and {}. Name one", found.size(),
           fileNameOf(found[0]), fileNameOf(found[1]));
    }
    Checkpoint checkpoint = isBundle ? TensorBundle(found[0]).index() : readShards(found[0]);
    require(!checkpoint.variables.empty(), "this checkpoint holds no tensors");
    return checkpoint;
  });
}

}  // namespace ql
