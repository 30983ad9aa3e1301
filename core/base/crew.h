#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>

namespace ql {

/// A job's threads. Those that have no sample or version to run take pieces of the others' kernels. It serves
/// the thread that made it and its own. Inside another crew it does nothing.
class Crew {
 public:
  /// 0 threads are as many as the machine has cores.
  explicit Crew(int threads);
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  class Helpers;
  struct SharedWork;

 private:
  std::unique_ptr<Helpers> helpers_;
};

/// Both call `work` for each index below `count`, in any order, here and on the crew's idle threads. The
/// calls must not depend on each other, so that no result depends on the threads. The first exception is
/// rethrown.
using IndexedWork = std::function<void(std::int64_t)>;
/// For long work, which may share its own parts out.
void forEachTask(std::int64_t count, const IndexedWork& work);
/// For the parts of a kernel, which must wait for no other thread.
void forEachPiece(std::int64_t count, const IndexedWork& work);

/// Calls `work(first, end)` for stretches that cover `count` items of `valuesEach` values, as pieces where
/// they are enough to be worth a thread. For work that takes a few instructions a value.
template <class Work>
void forEachStretch(std::int64_t count, std::int64_t valuesEach, const Work& work) {
  constexpr std::int64_t kValuesAtOnce = 32 << 10;
  if (count * valuesEach < 2 * kValuesAtOnce) return work(std::int64_t{0}, count);
  const std::int64_t length = (kValuesAtOnce + valuesEach - 1) / valuesEach;
  forEachPiece((count + length - 1) / length,
               [&](std::int64_t piece) { work(piece * length, std::min(count, (piece + 1) * length)); });
}

}  // namespace ql
