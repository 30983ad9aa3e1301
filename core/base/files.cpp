#include "core/base/files.h"

#include <QFile>
#include <QFileInfo>

#include <algorithm>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/native_path.h"
#include "core/base/piecewise_file.h"
#include "core/base/progress.h"

namespace ql {
namespace {

constexpr std::int64_t kReadChunkBytes = 64 << 20;

QFileInfo infoOf(const Path& path) { return QFileInfo(QString::fromStdString(path)); }

void openForReading(QFile& file) {
  const QFileInfo info(file);
  require(info.exists(), "there is no such file");
  require(!info.isDir(), "this is a folder, where a file is expected");
  require(info.isFile(), "this is not a regular file");
  if (!file.open(QIODevice::ReadOnly)) fail("cannot be read: {}", file.errorString().toStdString());
}

}  // namespace

Bytes Bytes::part(std::int64_t offset, std::int64_t length) const {
  require(offset >= 0 && length >= 0 && offset <= size && length <= size - offset,
          "{} bytes are expected at offset {}, but the data ends at {}", length, offset, size);
  return {.data = {data, data.get() + offset}, .size = length};
}

Bytes Bytes::copyOf(std::string_view text) {
  Bytes bytes{.data = allocate(std::ssize(text)), .size = std::ssize(text)};
  text.copy(reinterpret_cast<char*>(bytes.data.get()), text.size());
  return bytes;
}

Bytes readFile(const Path& path, std::int64_t offset, std::int64_t length) {
  QFile file(QString::fromStdString(path));
  openForReading(file);
  const std::int64_t size = file.size();
  if (length < 0 && offset >= 0) length = std::max<std::int64_t>(size - offset, 0);
  require(offset >= 0 && offset <= size && length <= size - offset,
          "{} bytes are expected at offset {}, but the data ends at {}", length, offset, size);
  Bytes bytes{.data = allocate(length), .size = length};
  file.seek(offset);
  for (std::int64_t done = 0; done < length;) {
    throwIfCancelled();
    const std::int64_t count =
        file.read(reinterpret_cast<char*>(bytes.data.get()) + done, std::min(kReadChunkBytes, length - done));
    require(count > 0, "the file shrank or became unreadable while it was being read");
    done += count;
  }
  return bytes;
}

std::string readFileStart(const Path& path, std::int64_t length) {
  QFile file(QString::fromStdString(path));
  openForReading(file);
  return file.read(length).toStdString();
}

void writeFileAtomically(const Path& path, std::string_view content) {
  writeFileInPieces(path, [content](const ByteSink& write) { write(content); });
}

std::string fileNameOf(const Path& path) { return infoOf(path).fileName().toStdString(); }
std::string nameApartFrom(const Path& path, const Path& other) {
  const auto partsOf = [](const Path& each) {
    return QFileInfo(QString::fromStdString(each)).absoluteFilePath().split('/', Qt::SkipEmptyParts);
  };
  const QStringList own = partsOf(path);
  const QStringList others = partsOf(other);
  const auto differing = std::mismatch(own.rbegin(), own.rend(), others.rbegin(), others.rend()).first;
  if (differing == own.rbegin() || differing == own.rend()) return fileNameOf(path);
  return (*differing + (differing - own.rbegin() > 1 ? "/…/" : "/") + own.back()).toStdString();
}

Path folderOf(const Path& path) { return infoOf(path).absolutePath().toStdString(); }
bool isFolder(const Path& path) { return infoOf(path).isDir(); }

bool isSameFile(const Path& first, const Path& second) {
  std::error_code absent;
  return std::filesystem::equivalent(nativePathOf(first), nativePathOf(second), absent);
}

}  // namespace ql
