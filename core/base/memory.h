#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace ql {

/// Replaces the default limit on tensor memory, which is a share of the machine's.
void setMemoryLimit(std::int64_t bytes);
std::int64_t memoryLimit();
std::int64_t memoryInUse();
/// False once the models themselves take so much that what can be computed again should not be kept.
bool hasRoomForCaches();

/// Gives back to the system what was kept for later tensors.
void releaseSpareMemory();

/// Throws unless `bytes` more would fit. For work buffers that allocate() does not provide.
void requireMemory(std::int64_t bytes);

/// Uninitialized, aligned for any type, and counted against the limit until released.
std::shared_ptr<std::byte> allocate(std::int64_t bytes);
/// The same, for bytes that a library has read already.
std::shared_ptr<std::byte> adopt(std::string bytes);

}  // namespace ql
