#include "core/formats/checkpoint/tensor_bundle.h"

#include <QDir>
#include <QRegularExpression>

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <bit>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/checkpoint/readers.h"
#include "core/formats/checkpoint/sorted_table.h"
#include "core/formats/tensorflow/attributes.h"
#include "core/formats/tensorflow/graph_file.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr const char* kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

QFileInfo fileAt(const Path& path) { return QFileInfo(QString::fromStdString(path)); }
bool isPrefix(const Path& path) { return fileAt(path + ".index").isFile(); }
bool isOldCheckpoint(const Path& path) { return fileAt(path).isFile() && isSortedTable(path); }

/// The checkpoint that a `checkpoint` file calls the latest. Folders get moved, so it is looked for beside
/// it.
std::vector<Path> latestNamedIn(const Path& stateFile) {
  if (!fileAt(stateFile).isFile()) return {};
  static const QRegularExpression kLatest(
      R"re(^model_checkpoint_path:\s*"(?:[^"]*[/\\](?![0-7]{3}))?([^"]+)")re");
  const auto match = kLatest.match(QString::fromStdString(readFileStart(stateFile, 4096)));
  const Path prefix = folderOf(stateFile) + "/" + match.captured(1).toStdString();
  if (match.hasMatch() && (isPrefix(prefix) || isOldCheckpoint(prefix))) return {prefix};
  return {};
}

std::vector<Path> prefixesIn(const Path& folder) {
  if (isPrefix(folder + "/variables/variables")) return {folder + "/variables/variables"};
  std::vector<Path> prefixes = latestNamedIn(folder + "/checkpoint");
  if (!prefixes.empty()) return prefixes;
  for (const QFileInfo& index :
       QDir(QString::fromStdString(folder)).entryInfoList({"*.index"}, QDir::Files, QDir::Name))
    prefixes.push_back(folder + "/" + index.completeBaseName().toStdString());
  return prefixes;
}

/// A number in the code that sorts as numbers do: as many leading ones as it has bytes, then its bits.
std::string orderedCode(std::int64_t number) {
  const int length =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number < 0 ? ~number : number))) / 7 + 1;
  require(length <= 8, "a part of a variable lies outside it");
  const std::uint64_t header = ((std::uint64_t{1} << length) - 1) << (7 * length);
  const std::uint64_t bits = static_cast<std::uint64_t>(number) ^ header;
  std::string code;
  for (int byte = length - 1; byte >= 0; --byte) code += static_cast<char>(bits >> (8 * byte));
  return code;
}

/// The key of one part of a partitioned variable.
std::string sliceKey(const std::string& name, const tf::BundleEntry::Slice& slice) {
  std::string key = '\0' + name + '\0' + "\x01\x01" + static_cast<char>(slice.extent_size());
  for (const auto& extent : slice.extent())
    key += orderedCode(extent.start()) + orderedCode(extent.has_length() ? extent.length() : -1);
  return key;
}

tf::BundleEntry entryIn(std::string_view value) {
  tf::BundleEntry entry;
  require(tf::parseQuietly(value, entry) && entry.offset() >= 0 && entry.size() >= 0 &&
              entry.size() <= INT64_MAX - entry.offset(),
          "the index is damaged or cut short");
  return entry;
}

/// Copies `part` into `whole`, with its first element at `start`.
void paste(const Tensor& part, const Ints& start, Tensor& whole) {
  if (part.size() == 0) return;
  const Ints strides = stridesOf(whole.shape());
  const std::int64_t width = infoOf(part.type()).storageBytes;
  const std::int64_t rowBytes = part.dim(-1) * width;
  const Shape rows(part.shape().begin(), part.shape().end() - 1);
  Ints row(rows.size());
  const std::byte* source = part.bytes();
  do {
    std::int64_t offset = start.back();
    for (std::size_t axis = 0; axis < row.size(); ++axis) offset += (start[axis] + row[axis]) * strides[axis];
    std::copy_n(source, rowBytes, whole.mutableBytes() + offset * width);
    source += rowBytes;
  } while (nextIndex(row, rows));
}

}  // namespace

std::vector<Path> TensorBundle::prefixesAt(const Path& path) {
  if (isPrefix(path)) return {path};
  if (isFolder(path)) return prefixesIn(path);
  static const QRegularExpression kEnding(R"(\.(index|meta|data-\d+-of-\d+)$)");
  const Path stem = QString::fromStdString(path).remove(kEnding).toStdString();
  if (isPrefix(stem)) return {stem};
  if (fileNameOf(path) == "checkpoint" || fileNameOf(path).starts_with("saved_model.pb")) {
    if (auto prefixes = prefixesIn(folderOf(path)); fileAt(path).isFile()) return prefixes;
  }
  if (isOldCheckpoint(path)) return {path};
  if (stem != path && !path.ends_with(".meta") && fileAt(path).isFile())
    fail("its index, {}.index, must lie beside it", fileNameOf(stem));
  return {};
}

TensorBundle::TensorBundle(const Path& prefix) : index_{.path = prefix} {
  index_.files = {isPrefix(prefix) ? prefix + ".index" : prefix};
  readSortedTable(index_.files[0], [&](std::string_view key, std::string_view value) {
    key.empty() ? readHeader(value) : addEntry(key, value);
    return shards_ > 0;
  });
  for (const auto& [shard, end] : shardEnds_) {
    index_.files.push_back(shardPath(shard));
    if (fileAt(shardPath(shard)).size() < end) index_.damagedFiles.push_back(shardPath(shard));
  }
  if (entries_.contains(kObjectGraphKey) && index_.damagedFiles.empty()) addAliases();
}

void TensorBundle::readHeader(std::string_view value) {
  tf::BundleHeader header;
  tf::OldCheckpointHeader old;
  require(tf::parseQuietly(value, header) && tf::parseQuietly(value, old),
          "the index is damaged or cut short");
  if (header.endianness() != 0) refuse("checkpoints of big-endian machines are not supported");
  shards_ = header.num_shards();
  for (const auto& tensor : old.meta().tensor())
    addVariable(index_, {tensor.name(), tf::knownShapeIn(tensor.shape()), tf::typeNameOf(tensor.type())});
}

void TensorBundle::addEntry(std::string_view key, std::string_view value) {
  const tf::BundleEntry entry = entryIn(value);
  require(entry.shard_id() >= 0 && entry.shard_id() < shards_, "the index is damaged or cut short");
  require(entries_.size() <= 2 * limits::kCheckpointVariables,
          "the checkpoint is past the limit of {} variables", limits::kCheckpointVariables);
  entries_.emplace(key, value);
  std::int64_t& end = shardEnds_[entry.shard_id()];
  end = std::max(end, entry.offset() + entry.size());
  const bool isBookkeeping = key == kObjectGraphKey || key.ends_with("/OBJECT_CONFIG_JSON");
  if (key.front() != '\0' && !isBookkeeping)
    addVariable(index_, {std::string(key), tf::knownShapeIn(entry.shape()), tf::typeNameOf(entry.dtype())});
}

/// The object graph is a string tensor: its length, a checksum, and then its bytes.
void TensorBundle::addAliases() {
  require(entryIn(entries_.at(kObjectGraphKey)).size() <= limits::kCheckpointIndexBytes,
          "the index is past the limit of {}", formatBytes(limits::kCheckpointIndexBytes));
  const Bytes bytes = bytesOf(kObjectGraphKey);
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data.get()),
                                                static_cast<int>(bytes.size));
  std::uint64_t length = 0;
  tf::ObjectGraph objects;
  require(stream.ReadVarint64(&length) && length <= bytes.size &&
              tf::parseQuietly(bytes.text().substr(bytes.size - length), objects),
          "the checkpoint's graph of objects is damaged");
  std::map<std::string, std::string> aliases;
  for (const auto& object : objects.nodes()) {
    for (const auto& saved : object.attributes()) aliases[saved.checkpoint_key()] = saved.full_name();
  }
  for (Variable& variable : index_.variables) variable.alias = aliases[variable.name];
}

Path TensorBundle::shardPath(int shard) const {
  return fmt::format("{}.data-{:05}-of-{:05}", index_.path, shard, shards_);
}

Bytes TensorBundle::bytesOf(const std::string& key) const {
  require(entries_.contains(key), "a part of the variable is not in the index");
  const tf::BundleEntry entry = entryIn(entries_.at(key));
  const Path shard = shardPath(entry.shard_id());
  return inContext(fileNameOf(shard), [&] { return readFile(shard, entry.offset(), entry.size()); });
}

Tensor TensorBundle::read(const std::string& name) const {
  if (shards_ == 0)
    refuse("only the names in a checkpoint of TensorFlow 0.x are read. Save it again to run it");
  return inContext(tr("variable '{}'", name), [&] {
    require(entries_.contains(name), "it is not in the checkpoint");
    const tf::BundleEntry entry = entryIn(entries_.at(name));
    const std::optional<DType> type = tf::elementTypeOf(entry.dtype());
    if (!type) refuse("tensors of type {} are not supported", tf::typeNameOf(entry.dtype()));
    const Shape shape = tf::knownShapeIn(entry.shape());
    if (entry.slices().empty()) return unpack(*type, shape, bytesOf(name));

    std::vector<std::pair<Ints, Tensor>> parts;
    std::int64_t covered = 0;
    for (const auto& slice : entry.slices()) {
      require(slice.extent_size() == shape.size() && !shape.empty(), "a part of a variable lies outside it");
      Ints start;
      Shape lengths;
      for (const auto& extent : slice.extent()) {
        const std::int64_t full = shape[start.size()];
        start.push_back(extent.start());
        lengths.push_back(extent.has_length() ? extent.length() : full);
        require(start.back() >= 0 && start.back() <= full && lengths.back() <= full - start.back(),
                "a part of a variable lies outside it");
      }
      covered +=
          parts.emplace_back(start, unpack(*type, lengths, bytesOf(sliceKey(name, slice)))).second.size();
    }
    require(covered == elementCount(shape), "a part of the variable is not in the index");
    Tensor whole = Tensor::zeros(*type, shape);
    for (const auto& [start, part] : parts) paste(part, start, whole);
    return whole;
  });
}

}  // namespace ql
