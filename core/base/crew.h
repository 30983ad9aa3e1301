#pragma once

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

/// Borrows a function of `(first, end)`. A std::function would allocate, and most kernels run on few values.
class StretchWork {
 public:
  template <class Work>
  StretchWork(const Work& work)
      : work_(&work), call_([](const void* held, std::int64_t first, std::int64_t end) {
          (*static_cast<const Work*>(held))(first, end);
        }) {}

  void operator()(std::int64_t first, std::int64_t end) const { call_(work_, first, end); }

 private:
  const void* work_;
  void (*call_)(const void*, std::int64_t, std::int64_t);
};

/// Calls `work` for stretches that cover `count` items of `valuesEach` values, as pieces where they are
/// enough to be worth a thread. For work of a few instructions a value, whose results do not depend on the
/// cuts.
void forEachStretch(std::int64_t count, std::int64_t valuesEach, StretchWork work);

}  // namespace ql
