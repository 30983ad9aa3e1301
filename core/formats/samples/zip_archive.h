#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "core/base/files.h"

struct zip;
struct zip_file;

namespace ql {

constexpr std::string_view kZipMagic = "PK\x03\x04";

/// Reads parts of a zip file's entries without unpacking the rest. Any thread may call.
/// Messages do not name the file.
class ZipArchive {
 public:
  struct Entry {
    std::string name;
    std::int64_t size = 0;
    bool compressed = false;
    bool hasChecksum = true;  ///< PyTorch can be told to write zeros in their place.
  };

  explicit ZipArchive(const Path& path);

  const std::vector<Entry>& entries() const { return entries_; }
  Bytes read(std::size_t entry, std::int64_t offset, std::int64_t length);

 private:
  struct Cursor {
    std::size_t entry = 0;
    std::int64_t position = 0;
    std::shared_ptr<zip_file> file;
  };
  Cursor takeCursorAt(std::size_t entry, std::int64_t offset);

  Bytes resource_;
  std::shared_ptr<zip> archive_;
  std::vector<Entry> entries_;
  std::mutex mutex_;
  /// Compressed data can only be read forwards, so each thread's place is kept for its next read.
  std::list<Cursor> cursors_;
};

struct ZipContent {
  std::string name;
  std::string bytes;
};

/// Atomically, without compression. Messages name the file.
void writeZip(const Path& path, const std::vector<ZipContent>& contents);

}  // namespace ql
