#include "core/base/memory.h"

#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <atomic>
#include <new>

#include <map>
#include <mutex>
#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql {
namespace {

constexpr std::align_val_t kAlignment{64};

/// Larger blocks come fresh from the system.
constexpr int kLargestReusedBlock = 16 << 20;

std::atomic<std::int64_t> inUse = 0;

#ifdef __GLIBC__
/// By default glibc gives freed tensors back to the system, and the next layer pays for each page again.
[[maybe_unused]] const bool kKeepsFreedMemory =
    mallopt(M_MMAP_THRESHOLD, kLargestReusedBlock) != 0 && mallopt(M_TRIM_THRESHOLD, 64 << 20) != 0;
#endif

/// Only a hint, where the system takes one: small pages cost more to fault in than to fill.
void preferLargePages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kLargePage = 2 << 20;
  if (std::align(kLargePage, kLargePage, block, bytes) != nullptr) madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

/// The last few large blocks that were freed. The system would clear each page of a fresh one.
class SpareBlocks {
 public:
  /// Null where none has that size. The others are then freed, so that they never add to a peak.
  std::byte* take(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = blocks_.find(bytes);
    if (found != blocks_.end()) {
      held_ -= bytes;
      return blocks_.extract(found).mapped();
    }
    clear();
    return nullptr;
  }

  void give(std::byte* block, std::int64_t bytes) {
    constexpr std::int64_t kMostHeldWithUse = std::int64_t{448} << 20;
    const std::scoped_lock lock(mutex_);
    blocks_.emplace(bytes, block);
    held_ += bytes;
    if (held_ + inUse > kMostHeldWithUse) clear();
  }

 private:
  void clear() {
    for (const auto& [bytes, block] : blocks_) ::operator delete(block, kAlignment);
    blocks_.clear();
    held_ = 0;
  }

  std::mutex mutex_;
  std::multimap<std::int64_t, std::byte*> blocks_;
  std::int64_t held_ = 0;
};

/// Never destroyed, as static tensors are freed later.
SpareBlocks& spareBlocks() {
  static auto* const kBlocks = new SpareBlocks;
  return *kBlocks;
}

std::atomic<std::int64_t>& limit() {
  static std::atomic<std::int64_t> bytes =
      static_cast<std::int64_t>(limits::kShareOfMachineMemory * static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                static_cast<double>(sysconf(_SC_PAGESIZE)));
  return bytes;
}

}  // namespace

void setMemoryLimit(std::int64_t bytes) { limit() = bytes; }
std::int64_t memoryLimit() { return limit(); }
std::int64_t memoryInUse() { return inUse; }

bool hasRoomForCaches() {
  constexpr std::int64_t kMostInUse = std::int64_t{704} << 20;
  return inUse <= kMostInUse;
}

void requireMemory(std::int64_t bytes) {
  if (bytes < 0 || bytes > limit() - inUse) {
    throw Error(tr("another {} would pass the memory limit of {} (see --max-memory)", formatBytes(bytes),
                   formatBytes(limit())),
                true);
  }
}

std::shared_ptr<std::byte> allocate(std::int64_t bytes) {
  requireMemory(bytes);
  const bool isLarge = bytes >= kLargestReusedBlock;
  std::byte* block = isLarge ? spareBlocks().take(bytes) : nullptr;
#ifdef __GLIBC__
  // What smaller tensors left free is of no use to this one.
  if (isLarge && block == nullptr && !hasRoomForCaches()) malloc_trim(0);
#endif
  if (block == nullptr) block = static_cast<std::byte*>(::operator new(bytes, kAlignment, std::nothrow));
  if (block == nullptr) throw Error(tr("the system has no memory for another {}", formatBytes(bytes)), true);
  if (isLarge) preferLargePages(block, bytes);
  inUse += bytes;
  return {block, [bytes, isLarge](std::byte* released) {
            inUse -= bytes;
            isLarge ? spareBlocks().give(released, bytes) : ::operator delete(released, kAlignment);
          }};
}

}  // namespace ql
