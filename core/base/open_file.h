#pragma once

#include "core/base/files.h"

namespace ql {

/// A file that is too large to copy, and is read a piece at a time for as long as it is needed. A mapping
/// would crash when a quantizer overwrites it; here that is an Error. Any thread may read.
class OpenFile {
 public:
  /// Messages do not name the file.
  explicit OpenFile(const Path& path);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  std::int64_t size() const { return size_; }
  void read(std::int64_t offset, std::int64_t length, void* target) const;
  Bytes read(std::int64_t offset, std::int64_t length) const;

 private:
  void requireInside(std::int64_t offset, std::int64_t length) const;

  std::string name_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
  std::int64_t writtenAt_ = 0;
};

/// A stretch of an open file.
struct FileSpan {
  std::shared_ptr<const OpenFile> file;
  std::int64_t offset = 0;
  std::int64_t size = 0;

  Bytes read() const { return file->read(offset, size); }
};

}  // namespace ql
