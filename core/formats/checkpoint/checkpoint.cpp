#include "core/formats/checkpoint/checkpoint.h"

#include <QDir>

#include <array>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/checkpoint/readers.h"
#include "core/formats/checkpoint/shards.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/samples/array_file.h"

namespace ql {
namespace {

constexpr int kMostFilesTried = 200;

bool isFile(const Path& path) { return QFileInfo(QString::fromStdString(path)).isFile(); }

bool holdsWeights(const Path& file) { return isSafetensorsFile(file) || isPyTorchFile(file); }

/// One file for each checkpoint in a folder that has no TensorFlow checkpoint.
std::vector<Path> checkpointsIn(const Path& folder) {
  std::set<Path> found;
  std::set<Path> seen;
  const auto entries =
      QDir(QString::fromStdString(folder)).entryInfoList(QDir::Files | QDir::Readable, QDir::Name);
  for (const QFileInfo& entry : entries.mid(0, kMostFilesTried)) {
    const Path file = entry.filePath().toStdString();
    if (seen.contains(fileNameOf(file)) || !holdsWeights(file)) continue;
    found.insert(file);
    for (const Path& shard : shardsOf(file)) seen.insert(fileNameOf(shard));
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
  require(!isExportedProgram(file),
          "this is a program from torch.export. Save its weights with torch.save(program.state_dict, file)");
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
  const std::vector<Path> shards = shardsOf(file);
  Checkpoint whole;
  if ((shards.size() == 1 && isSameFile(shards[0], file)) || shards == std::vector{file}) {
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

Checkpoint withTensors(Checkpoint checkpoint) {
  require(!checkpoint.variables.empty(), "this checkpoint holds no tensors");
  return checkpoint;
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
    if (!TensorBundle::prefixesAt(path).empty() || distributedIndexAt(path)) return true;
    if (isFolder(path)) return !checkpointsIn(path).empty();
    return isFile(path) && (holdsWeights(path) || isShardIndex(path));
  });
}

Checkpoint readCheckpoint(const Path& path) {
  return inContext(path, [&] {
    if (const std::optional<Path> index = distributedIndexAt(path))
      return withTensors(readDistributed(*index));
    std::vector<Path> found = TensorBundle::prefixesAt(path);
    const bool isBundle = !found.empty();
    if (!isBundle) found = isFolder(path) ? checkpointsIn(path) : std::vector{path};
    require(!found.empty(), "this folder holds no checkpoint");
    if (found.size() > 1) {
      fail("this folder holds {} checkpoints, such as {} and {}. Name one", found.size(),
           fileNameOf(found[0]), fileNameOf(found[1]));
    }
    return withTensors(isBundle ? TensorBundle(found[0]).index() : readShards(found[0]));
  });
}

}  // namespace ql
