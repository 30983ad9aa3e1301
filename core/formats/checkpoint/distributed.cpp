// The folders of torch.distributed.checkpoint: a pickled index called .metadata, and files of values.

#include <QFileInfo>

#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/checkpoint/pickle.h"
#include "core/formats/checkpoint/readers.h"

namespace ql {
namespace {

/// A field of a pickled dataclass, or an empty object.
const PickleObject& fieldOf(const PickleObject& object, std::string_view name) {
  static const PickleObject kAbsent;
  constexpr std::size_t kMostFields = 64;
  const bool hasFields = object.state != nullptr && object.state->items.size() <= 2 * kMostFields;
  const PickleObject* field = hasFields ? object.state->find(name) : nullptr;
  return field != nullptr ? *field : kAbsent;
}

template <class Visit>
void forEachEntry(const PickleObject& dictionary, Visit visit) {
  for (std::size_t index = 0; index + 1 < dictionary.items.size(); index += 2)
    visit(dictionary.at(index), dictionary.at(index + 1));
}

std::string_view shortText(const PickleObject& text) {
  constexpr std::size_t kLongestName = 4096;
  require(text.text.size() <= kLongestName, "the index is damaged: it has a name of {}",
          formatBytes(std::ssize(text.text)));
  return text.text;
}

void addTensors(const PickleObject& root, Checkpoint& checkpoint) {
  forEachEntry(fieldOf(root, "state_dict_metadata"), [&](const PickleObject& key, const PickleObject& entry) {
    const PickleObject& size = fieldOf(entry, "size");
    if (size.kind != PickleObject::Kind::Call) return;  // Pickled bytes, such as a learning rate.
    const PickleObject& properties = fieldOf(entry, "properties");
    const bool isTuple =
        properties.state != nullptr && properties.state->kind == PickleObject::Kind::Sequence;
    const PickleObject& type = isTuple ? properties.state->at(0) : fieldOf(properties, "dtype");
    addVariable(checkpoint, {std::string(shortText(key)), shapeOfPickledSize(size),
                             std::string(type.text.substr(0, 32))});
  });
}

/// Nested dictionaries were flattened, and the planner kept the keys that lead to each tensor.
void addSections(const PickleObject& root, Checkpoint& checkpoint) {
  std::map<std::string_view, std::int64_t> tensorsIn{{"", 0}};
  forEachEntry(fieldOf(root, "planner_data"), [&](const PickleObject& key, const PickleObject& keys) {
    const std::string_view own = keys.at(keys.items.size() - 1).text;
    if (!own.empty() && shortText(key).ends_with(own))
      ++tensorsIn[key.text.substr(0, key.text.size() - own.size())];
  });
  for (const auto& [prefix, count] : tensorsIn) checkpoint.sections.push_back({std::string(prefix), count});
}

void addFiles(const PickleObject& root, const Path& folder, Checkpoint& checkpoint) {
  std::map<std::string_view, double> ends;
  forEachEntry(fieldOf(root, "storage_data"), [&](const PickleObject&, const PickleObject& place) {
    double& end = ends[shortText(fieldOf(place, "relative_path"))];
    end = std::max(end, static_cast<double>(fieldOf(place, "offset").integer) +
                            static_cast<double>(fieldOf(place, "length").integer));
  });
  for (const auto& [text, end] : ends) {
    const std::string name(text);
    require(!name.empty() && fileNameOf(name) == name, "shard '{}' is not a file beside the list", name);
    const Path& file = checkpoint.files.emplace_back(fmt::format("{}/{}", folder, name));
    if (static_cast<double>(QFileInfo(QString::fromStdString(file)).size()) < end)
      checkpoint.damagedFiles.push_back(file);
  }
}

}  // namespace

std::optional<Path> distributedIndexAt(const Path& path) {
  const bool mayBelong = isFolder(path) || path.ends_with(".distcp") || fileNameOf(path) == ".metadata";
  const Path index = (isFolder(path) ? path : folderOf(path)) + "/.metadata";
  if (!mayBelong || !QFileInfo(QString::fromStdString(index)).isFile()) return std::nullopt;
  return readFileStart(index, 128).find("torch.distributed") != std::string::npos ? std::optional(index)
                                                                                  : std::nullopt;
}

Checkpoint readDistributed(const Path& index) {
  const std::string bytes = readFileStart(index, limits::kCheckpointIndexBytes);
  PickleReader reader(bytes);
  const PickleObject& root = reader.next();
  Checkpoint checkpoint{.path = folderOf(index), .format = CheckpointFormat::PyTorch, .files = {index}};
  addTensors(root, checkpoint);
  addSections(root, checkpoint);
  addFiles(root, folderOf(index), checkpoint);
  return checkpoint;
}

}  // namespace ql
