#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace ql {

/// A path in UTF-8. One that starts with ":/" names a resource compiled into the program.
using Path = std::string;

/// Bytes that stay alive for as long as anything, a tensor for example, shares `data`.
struct Bytes {
  std::shared_ptr<std::byte> data;
  std::int64_t size = 0;

  std::string_view text() const {
    return {reinterpret_cast<const char*>(data.get()), static_cast<std::size_t>(size)};
  }
  /// Throws if the part does not lie inside.
  Bytes part(std::int64_t offset, std::int64_t length) const;
  static Bytes copyOf(std::string_view text);
};

/// Reads a copy, so that a file overwritten later cannot change or crash what we hold.
/// A negative `length` reads to the end. Messages do not name the file: use inContext().
Bytes readFile(const Path& path, std::int64_t offset = 0, std::int64_t length = -1);

/// Up to `length` bytes from the start, for telling formats apart.
std::string readFileStart(const Path& path, std::int64_t length);

/// Leaves either the whole new content or the old file. Messages name the file.
void writeFileAtomically(const Path& path, std::string_view content);

std::string fileNameOf(const Path& path);
/// Its name, after as many of its folders as tell it from `other`: "int8/model.onnx".
std::string nameApartFrom(const Path& path, const Path& other);
Path folderOf(const Path& path);
bool isFolder(const Path& path);
/// True when both exist and are one file, whatever links lead there.
bool isSameFile(const Path& first, const Path& second);

}  // namespace ql
