#include "core/base/progress.h"

#include <QThread>

#include <algorithm>
#include <optional>

#include "core/base/crew.h"
#include "core/base/error.h"

namespace ql {
namespace {

thread_local const Progress* watched = nullptr;

}  // namespace

Progress::Progress(std::function<void(const ProgressReport&)> listener) : listener_(std::move(listener)) {}

void Progress::begin(std::string stage, std::int64_t items, std::int64_t stepsPerItem) {
  {
    const std::scoped_lock lock(mutex_);
    report_ = {
        .stage = std::move(stage), .done = 0, .total = items * stepsPerItem, .stepsPerItem = stepsPerItem};
  }
  advance(0);
}

void Progress::advance(std::int64_t steps) {
  if (cancelled_) throw Cancelled();
  const std::scoped_lock lock(mutex_);
  report_.done += steps;
  if (listener_) listener_(report_);
}

Progress::Scope::Scope(const Progress& progress) : outer_(watched) { watched = &progress; }
Progress::Scope::~Scope() { watched = outer_; }

void throwIfCancelled() {
  if (watched != nullptr && watched->cancelled()) throw Cancelled();
}

void forEachInParallel(std::int64_t items, int threads, const Progress& progress,
                       const std::function<void(int, std::int64_t)>& work) {
  std::atomic<std::int64_t> end = items;
  std::exception_ptr failure;
  std::mutex mutex;
  // Where the job has no crew, these threads are one. A single worker leaves its kernels to the job's.
  std::optional<Crew> crew;
  if (threads > 1) crew.emplace(threads);
  forEachTask(threads, [&](std::int64_t worker) {
    const Progress::Scope scope(progress);
    std::int64_t item = worker;
    try {
      for (; item < end; item += threads) work(static_cast<int>(worker), item);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (item > end) return;
      end = item;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

int threadsFor(std::int64_t items, int requested) {
  // Unlike the standard library, Qt counts only the cores that this process may use.
  const std::int64_t wanted = requested > 0 ? requested : QThread::idealThreadCount();
  return static_cast<int>(std::max<std::int64_t>(1, std::min(wanted, items)));
}

}  // namespace ql
