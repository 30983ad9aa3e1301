#include "core/base/memory.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <new>
#include <span>

#include <array>
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/system.h"

namespace ql {
namespace {

/// Blocks are aligned here, by taking this much more. glibc's own aligning cannot use a freed block for
/// another of the same size, and so lets the heap grow.
constexpr std::int64_t kAlignment = 64;

constexpr int kLargestSmallBlock = 896;
/// Larger blocks come fresh from the system.
constexpr int kLargestReusedBlock = 16 << 20;
constexpr int kHeapStep = 64 << 20;

std::atomic<std::int64_t> inUse = 0;

#ifdef __GLIBC__
/// By default glibc gives freed tensors back to the system, and the next layer pays for each page again. The
/// heap grows by long steps so that there is room for large pages.
[[maybe_unused]] const bool kKeepsFreedMemory = mallopt(M_MMAP_THRESHOLD, kLargestReusedBlock) != 0 &&
                                                mallopt(M_TRIM_THRESHOLD, 64 << 20) != 0 &&
                                                mallopt(M_TOP_PAD, kHeapStep) != 0;
#endif

/// Asks for large pages where the heap will grow from this block on, once for each stretch of addresses. A
/// fault for each small page takes a fifth of a short run.
void preferLargePagesFrom(std::byte* block, std::int64_t bytes) {
  constexpr std::uintptr_t kStretch = 2 << 20;
  static std::array<std::atomic<std::uintptr_t>, 1024> asked;
  const auto address = reinterpret_cast<std::uintptr_t>(block + bytes);
  std::atomic<std::uintptr_t>& known = asked[address / kStretch % asked.size()];
  if (known.load(std::memory_order_relaxed) == address / kStretch) return;
  known = address / kStretch;
  os::preferLargePages(block, bytes + kHeapStep);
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

  void release() {
    const std::scoped_lock lock(mutex_);
    clear();
  }

 private:
  void clear() {
    for (const auto& [bytes, block] : blocks_) ::operator delete(block);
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

/// Gives a small block and its count of owners in one piece, from the allocator's quick lists.
template <class T>
struct CountingAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.

  explicit CountingAllocator(std::int64_t counted) : bytes(counted) {}
  template <class Other>
  CountingAllocator(const CountingAllocator<Other>& other) : bytes(other.bytes) {}

  T* allocate(std::size_t count) {
    T* block = std::allocator<T>().allocate(count);
    inUse += bytes;
    return block;
  }
  void deallocate(T* block, std::size_t count) {
    inUse -= bytes;
    std::allocator<T>().deallocate(block, count);
  }
  bool operator==(const CountingAllocator&) const = default;

  std::int64_t bytes;
};

std::shared_ptr<std::byte> allocateSmall(std::int64_t bytes) {
  struct alignas(std::max_align_t) Unit {};
  using Units = Unit[];  // NOLINT(*-c-arrays): only this spelling shares a block with the count.
  const auto units = std::allocate_shared_for_overwrite<Units>(
      CountingAllocator<Unit>(bytes), std::max<std::size_t>((bytes + sizeof(Unit) - 1) / sizeof(Unit), 1));
  preferLargePagesFrom(reinterpret_cast<std::byte*>(units.get()), bytes);
  return {units, reinterpret_cast<std::byte*>(units.get())};
}

std::atomic<std::int64_t>& limit() {
  static std::atomic<std::int64_t> bytes =
      static_cast<std::int64_t>(limits::kShareOfMachineMemory * static_cast<double>(os::machineMemory()));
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

void releaseSpareMemory() {
  spareBlocks().release();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void requireMemory(std::int64_t bytes) {
  if (bytes < 0 || bytes > limit() - inUse) {
    throw Error(tr("another {} would pass the memory limit of {} (see --max-memory)", formatBytes(bytes),
                   formatBytes(limit())),
                true);
  }
}

std::shared_ptr<std::byte> adopt(std::string bytes) {
  const std::int64_t size = std::ssize(bytes);
  if (size <= kLargestSmallBlock) {
    std::shared_ptr<std::byte> copy = allocate(size);
    std::ranges::copy(std::as_bytes(std::span(bytes)), copy.get());
    return copy;
  }
  requireMemory(size);
  const auto owner =
      std::allocate_shared<std::string>(CountingAllocator<std::string>(size), std::move(bytes));
  return {owner, reinterpret_cast<std::byte*>(owner->data())};
}

std::shared_ptr<std::byte> allocate(std::int64_t bytes) {
  requireMemory(bytes);
#ifdef QUANTLENS_EXACT_BLOCKS
  // AddressSanitizer sees an overrun only where nothing else of the block lies behind the values.
  inUse += bytes;
  return {new std::byte[bytes], [bytes](const std::byte* released) {
            inUse -= bytes;
            delete[] released;
          }};
#endif
  if (bytes <= kLargestSmallBlock) return allocateSmall(bytes);
  const bool isLarge = bytes >= kLargestReusedBlock;
  std::byte* block = isLarge ? spareBlocks().take(bytes) : nullptr;
#ifdef __GLIBC__
  // What smaller tensors left free is of no use to this one.
  if (isLarge && block == nullptr && !hasRoomForCaches()) malloc_trim(0);
#endif
  if (block == nullptr) block = static_cast<std::byte*>(::operator new(bytes + kAlignment, std::nothrow));
  if (block == nullptr) throw Error(tr("the system has no memory for another {}", formatBytes(bytes)), true);
  isLarge ? os::preferLargePages(block, bytes) : preferLargePagesFrom(block, bytes);
  inUse += bytes;
  const std::int64_t gap =
      kAlignment - static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(block) % kAlignment);
  return {block + gap, [block, bytes, isLarge](std::byte* /*aligned*/) {
            inUse -= bytes;
            isLarge ? spareBlocks().give(block, bytes) : ::operator delete(block);
          }};
}

}  // namespace ql
