#include "core/base/open_file.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/system.h"

namespace ql {

OpenFile::OpenFile(const Path& path) : name_(fileNameOf(path)) {
  readFileStart(path, 0);  // It says best why something is no readable file.
  descriptor_ = os::openForReading(path);
  if (descriptor_ < 0) fail("cannot be read: {}", std::generic_category().message(errno));
  const os::FileState state = os::stateOf(descriptor_);
  size_ = state.size;
  writtenAt_ = state.writtenAt;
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
        os::readAt(descriptor_, static_cast<char*>(target) + done, length - done, offset + done);
    if (count <= 0) break;
    done += count;
  }
  require(done == length && os::stateOf(descriptor_) == os::FileState{size_, writtenAt_},
          "{} was changed or became unreadable after it was opened. Open it again", name_);
}

Bytes OpenFile::read(std::int64_t offset, std::int64_t length) const {
  requireInside(offset, length);
  Bytes bytes{.data = allocate(length), .size = length};
  read(offset, length, bytes.data.get());
  return bytes;
}

}  // namespace ql
