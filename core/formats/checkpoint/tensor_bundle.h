#pragma once

#include <map>

#include "core/formats/checkpoint/checkpoint.h"
#include "core/tensor/tensor.h"

namespace ql {

/// A TensorFlow checkpoint: PREFIX.index and its data files, or the single file of TensorFlow 0.x.
/// Messages do not name it.
class TensorBundle {
 public:
  /// The prefixes that a prefix, a file or a folder may stand for. Several only for a folder that
  /// does not say which is the latest.
  static std::vector<Path> prefixesAt(const Path& path);

  explicit TensorBundle(const Path& prefix);

  const Checkpoint& index() const { return index_; }
  /// A partitioned variable comes whole.
  Tensor read(const std::string& name) const;

 private:
  void readHeader(std::string_view value);
  void addEntry(std::string_view key, std::string_view value);
  void addAliases();
  Bytes bytesOf(const std::string& key) const;
  Path shardPath(int shard) const;

  Checkpoint index_;
  int shards_ = 0;
  std::map<std::string, std::string> entries_;  ///< As the index has them.
  std::map<int, std::int64_t> shardEnds_;
};

}  // namespace ql
