#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

namespace ql {

struct ProgressReport {
  std::string stage;
  std::int64_t done = 0;
  std::int64_t total = 0;  ///< 0 when the amount of work is not known.
  /// Steps move a bar smoothly. People count items, such as samples, which take so many each.
  std::int64_t stepsPerItem = 1;

  std::int64_t itemsDone() const { return done / stepsPerItem; }
  std::int64_t items() const { return total / stepsPerItem; }
};

/// The link between one job and whoever waits for it. Safe to use from any thread.
class Progress {
 public:
  /// The listener runs on the job's threads, one call at a time.
  explicit Progress(std::function<void(const ProgressReport&)> listener = {});

  void begin(std::string stage, std::int64_t items = 0, std::int64_t stepsPerItem = 1);
  /// Throws Cancelled once cancel() was called.
  void advance(std::int64_t steps = 1);
  void cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

  /// While one lives, throwIfCancelled() on this thread watches `progress`.
  class Scope {
   public:
    explicit Scope(const Progress& progress);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Progress* outer_;
  };

 private:
  std::function<void(const ProgressReport&)> listener_;
  std::mutex mutex_;
  ProgressReport report_;
  std::atomic<bool> cancelled_ = false;
};

/// For long loops that lie too deep to be handed a Progress.
void throwIfCancelled();

/// Calls `work(worker, item)` for each item below `items`, on up to `threads` threads that watch
/// `progress` for cancelling. Worker w takes items w, w + threads, ..., so a run repeats exactly.
/// A failure stops the later items. That of the earliest item is rethrown, whichever thread was first.
void forEachInParallel(std::int64_t items, int threads, const Progress& progress,
                       const std::function<void(int, std::int64_t)>& work);

/// `requested`, or the machine's cores when that is 0; never more than `items`.
int threadsFor(std::int64_t items, int requested);

}  // namespace ql
