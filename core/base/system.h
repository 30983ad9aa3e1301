#pragma once

#include "core/base/files.h"

/// What Linux and Windows do differently.
namespace ql::os {

std::int64_t machineMemory();
/// Only a hint, where the system takes one: small pages cost more to fault in than to fill.
void preferLargePages(void* block, std::size_t bytes);

/// The folder of the running program's file; empty if that cannot be told.
Path programFolder();
/// Makes the standard streams pass bytes unchanged and a console show them as UTF-8. A write to a closed
/// pipe, or past a limit on file size, then fails as one to a full disk does.
void prepareOutput();

/// A descriptor, or -1 with errno set. Others may go on to replace or delete the file.
int openForReading(const Path& path);
/// As pread(): any thread may call.
std::int64_t readAt(int descriptor, void* target, std::int64_t length, std::int64_t offset);

struct FileState {
  std::int64_t size = -1;
  std::int64_t writtenAt = -1;  ///< In the system's finest unit.
  bool operator==(const FileState&) const = default;
};
FileState stateOf(int descriptor);

}  // namespace ql::os
