#include "core/formats/samples/zip_archive.h"

#include <zip.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"

namespace ql {
namespace {

constexpr std::int64_t kChunkBytes = 1 << 20;
constexpr std::size_t kKeptCursors = 256;

struct ZipError : zip_error_t {
  ZipError() : zip_error_t{} { zip_error_init(this); }
  ~ZipError() { zip_error_fini(this); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
};

/// Takes over `source`, which may be null.
zip_t* openSource(zip_source_t* source, int flags, ZipError& error) {
  zip_t* archive = source != nullptr ? zip_open_from_source(source, flags, &error) : nullptr;
  if (archive == nullptr) zip_source_free(source);
  return archive;
}

std::int64_t readUpTo(zip_file_t* file, std::byte* target, std::int64_t length) {
  const std::int64_t count = zip_fread(file, target, length);
  if (count < 0) fail("the archive is damaged: {}", zip_file_strerror(file));
  return count;
}

void readExactly(zip_file_t* file, std::byte* target, std::int64_t length) {
  for (std::int64_t done = 0; done < length;) {
    throwIfCancelled();
    const std::int64_t count = readUpTo(file, target + done, std::min(kChunkBytes, length - done));
    require(count > 0, "the archive is damaged: an entry is shorter than it claims");
    done += count;
  }
}

}  // namespace

ZipArchive::ZipArchive(const Path& path) {
  ZipError error;
  if (path.starts_with(":/")) resource_ = readFile(path);
  zip_source_t* source = resource_.data
                             ? zip_source_buffer_create(resource_.data.get(), resource_.size, 0, &error)
                             : zip_source_file_create(path.c_str(), 0, 0, &error);
  zip_t* archive = openSource(source, ZIP_RDONLY, error);
  if (archive == nullptr) fail("the archive is damaged or incomplete: {}", zip_error_strerror(&error));
  archive_.reset(archive, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) != 0)
      fail("the archive is damaged: {}", zip_strerror(archive));
    entries_.push_back({.name = status.name,
                        .size = static_cast<std::int64_t>(std::min<zip_uint64_t>(status.size, INT64_MAX)),
                        .compressed = status.comp_method != ZIP_CM_STORE,
                        .hasChecksum = status.crc != 0});
  }
}

ZipArchive::Cursor ZipArchive::takeCursorAt(std::size_t entry, std::int64_t offset) {
  auto nearest = cursors_.end();
  for (auto kept = cursors_.begin(); kept != cursors_.end(); ++kept) {
    if (kept->entry != entry || kept->position > offset) continue;
    if (nearest == cursors_.end() || kept->position > nearest->position) nearest = kept;
  }
  Cursor cursor{.entry = entry};
  if (nearest != cursors_.end()) {
    cursor = std::move(*nearest);
    cursors_.erase(nearest);
  } else {
    zip_file_t* file = zip_fopen_index(archive_.get(), entry, 0);
    if (file == nullptr) fail("the archive is damaged: {}", zip_strerror(archive_.get()));
    cursor.file.reset(file, zip_fclose);
  }
  if (!entries_[entry].compressed && cursor.position != offset) {
    if (zip_fseek(cursor.file.get(), offset, SEEK_SET) != 0)
      fail("the archive is damaged: {}", zip_file_strerror(cursor.file.get()));
    cursor.position = offset;
  }
  std::vector<std::byte> skipped(std::min(kChunkBytes, offset - cursor.position));
  while (cursor.position < offset) {
    const std::int64_t count = std::min(kChunkBytes, offset - cursor.position);
    readExactly(cursor.file.get(), skipped.data(), count);
    cursor.position += count;
  }
  return cursor;
}

Bytes ZipArchive::read(std::size_t entry, std::int64_t offset, std::int64_t length) {
  const std::int64_t size = entries_.at(entry).size;
  require(offset <= size && length <= size - offset,
          "{} bytes are expected at offset {}, but the data ends at {}", length, offset, size);
  Bytes bytes{.data = allocate(length), .size = length};
  const std::lock_guard lock(mutex_);
  Cursor cursor = takeCursorAt(entry, offset);
  readExactly(cursor.file.get(), bytes.data.get(), length);
  cursor.position += length;
  if (cursor.position == size) {
    std::byte beyond{};
    // Only a read past the end makes libzip test the checksum.
    if (entries_[entry].hasChecksum) readUpTo(cursor.file.get(), &beyond, 1);
  } else {
    cursors_.push_back(std::move(cursor));
    if (cursors_.size() > kKeptCursors) cursors_.pop_front();
  }
  return bytes;
}

void writeZip(const Path& path, const std::vector<ZipContent>& contents) {
  ZipError error;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      openSource(zip_source_file_create(path.c_str(), 0, 0, &error), ZIP_CREATE | ZIP_TRUNCATE, error),
      zip_discard);
  if (!archive) fail("{}: cannot be written: {}", path, zip_error_strerror(&error));
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail("{}: cannot be written: {}", path, zip_strerror(archive.get()));
  };
  for (const ZipContent& content : contents) {
    zip_source_t* source = zip_source_buffer(archive.get(), content.bytes.data(), content.bytes.size(), 0);
    check(source != nullptr);
    const zip_int64_t index = zip_file_add(archive.get(), content.name.c_str(), source, ZIP_FL_OVERWRITE);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  // libzip writes a temporary file and renames it. Closing frees the archive only if it succeeds.
  zip_t* closing = archive.release();
  if (zip_close(closing) == 0) return;
  archive.reset(closing);
  check(false);
}

}  // namespace ql
