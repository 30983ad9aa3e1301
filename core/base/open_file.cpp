#include "core/base/open_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/error.h"
#include "core/base/memory.h"

namespace ql {
namespace {

/// The size, and the time of the last writing in nanoseconds. Both are negative if they cannot be had.
std::pair<std::int64_t, std::int64_t> stateOf(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return {-1, -1};
  constexpr std::int64_t kCentury = 3'000'000'000;
  return {status.st_size, status.st_mtim.tv_sec % kCentury * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

OpenFile::OpenFile(const Path& path) : name_(fileNameOf(path)) {
  readFileStart(path, 0);  // It says best why something is no readable file.
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail("cannot be read: {}", std::generic_category().message(errno));
  std::tie(size_, writtenAt_) = stateOf(descriptor_);
}

OpenFile::~OpenFile() { close(descriptor_); }

void OpenFile::requireInside(std::int64_t offset, std::int64_t length) const {
  require(offset >= 0 && length >= 0 && offset <= size_ && length <= size_ - offset,
          "{} bytes are expected at offset {}, but the data ends at {}", length, offset, size_);
}

void OpenFile::read(std::int64_t offset, std::int64_t length, void* target) const {
  requireInside(offset, length);
  std::int64_t done = 0;
  while (done < length) {
    const std::int64_t count =
        pread(descriptor_, static_cast<char*>(target) + done, length - done, offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    done += count;
  }
  require(done == length && stateOf(descriptor_) == std::pair(size_, writtenAt_),
          "{} was changed or became unreadable after it was opened. Open it again", name_);
}

Bytes OpenFile::read(std::int64_t offset, std::int64_t length) const {
  requireInside(offset, length);
  Bytes bytes{.data = allocate(length), .size = length};
  read(offset, length, bytes.data.get());
  return bytes;
}

}  // namespace ql
