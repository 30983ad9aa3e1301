#include "core/base/crew.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/progress.h"

namespace ql {
namespace {

thread_local Crew::Helpers* helpersHere = nullptr;

}  // namespace

struct Crew::SharedWork {
  std::int64_t count;
  const IndexedWork& work;
  bool ofPieces;
  std::atomic<std::int64_t> taken = 0;
  std::atomic<std::int64_t> last = count;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  int helping = 0;  ///< Under the crew's mutex.

  /// Each call may share its own work out to `helpers`. The owner starts at the first index and all others at
  /// the last, so that from one kernel to the next a thread tends to get the values that its cache holds.
  void doWhatIsLeft(Crew::Helpers* helpers, bool fromTheEnd) {
    Crew::Helpers* const outer = std::exchange(helpersHere, helpers);
    try {
      for (std::int64_t first = 0; taken++ < count;) {
        throwIfCancelled();
        work(fromTheEnd ? --last : first++);
      }
    } catch (...) {
      taken = count;
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    helpersHere = outer;
  }
};

class Crew::Helpers {
 public:
  explicit Helpers(int threads) : size_(threads), unstarted_(threads - 1), idle_(threads - 1) {}
  ~Helpers() {
    std::unique_lock lock(mutex_);
    dismissed_ = true;
    announce(lock);
    for (std::thread& thread : threads_) thread.join();
  }
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;

  bool hasAny() const { return size_ > 1; }
  /// One of a few busy threads may be idle before the pieces are done. Many would only fight over the mutex.
  bool mayTakePieces() const {
    constexpr int kFewThreads = 4;
    return hasAny() && (size_ <= kFewThreads || idle_ > 0);
  }

  void share(SharedWork& shared) {
    std::unique_lock lock(mutex_, std::defer_lock);
    relock(lock);
    for (; unstarted_ > 0 && idle_ - unstarted_ < shared.count - 1; --unstarted_) {
      threads_.emplace_back([this] {
        std::unique_lock own(mutex_);
        helpUntil(own, true, [this] { return dismissed_; });
      });
    }
    open_.push_back(&shared);
    announce(lock);
    takePartIn(shared, false);
    relock(lock);
    std::erase(open_, &shared);
    // A task that was taken here would keep this one's caller waiting, and could need a lock that it holds.
    ++idle_;
    helpUntil(lock, false, [&] { return shared.helping == 0; });
    --idle_;
  }

 private:
  /// The threads are busy with these pieces, so what a piece splits further stays on its thread.
  void takePartIn(SharedWork& shared, bool asHelper) {
    shared.doWhatIsLeft(shared.ofPieces ? nullptr : this, asHelper);
  }

  void announce(std::unique_lock<std::mutex>& lock) {
    ++changes_;
    lock.unlock();
    changed_.notify_all();
  }

  void helpUntil(std::unique_lock<std::mutex>& lock, bool takesTasks, const std::function<bool()>& done) {
    while (!done()) {
      const auto open = std::ranges::find_if(open_, [&](const SharedWork* each) {
        return each->taken < each->count && (takesTasks || each->ofPieces);
      });
      if (open == open_.end()) {
        awaitChange(lock);
        continue;
      }
      SharedWork& shared = **open;
      ++shared.helping;
      --idle_;
      lock.unlock();
      takePartIn(shared, true);
      relock(lock);
      --shared.helping;
      ++idle_;
      announce(lock);
      relock(lock);
    }
  }

  /// The next kernel usually comes sooner than a sleeping thread wakes.
  void awaitChange(std::unique_lock<std::mutex>& lock) {
    constexpr std::chrono::milliseconds kLookout{2};
    const std::int64_t seen = changes_;
    lock.unlock();
    const auto end = std::chrono::steady_clock::now() + kLookout;
    while (changes_ == seen && std::chrono::steady_clock::now() < end) std::this_thread::yield();
    relock(lock);
    changed_.wait(lock, [&] { return changes_ != seen; });
  }

  /// The mutex is held for moments only, and waiting for it would put the thread to sleep.
  static void relock(std::unique_lock<std::mutex>& lock) {
    while (!lock.try_lock()) std::this_thread::yield();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::int64_t> changes_ = 0;
  std::vector<SharedWork*> open_;
  std::vector<std::thread> threads_;
  const int size_;
  int unstarted_;
  std::atomic<int> idle_;  ///< Counts those that are not started too.
  bool dismissed_ = false;
};

Crew::Crew(int threads) {
  if (helpersHere != nullptr) return;
  helpers_ = std::make_unique<Helpers>(threadsFor(INT32_MAX, threads));
  helpersHere = helpers_.get();
}

Crew::~Crew() {
  if (helpers_) helpersHere = nullptr;
}

namespace {

bool mayBeHelped(bool withPieces) {
  return helpersHere != nullptr && (withPieces ? helpersHere->mayTakePieces() : helpersHere->hasAny());
}

void shareOut(std::int64_t count, const IndexedWork& work, bool ofPieces) {
  Crew::SharedWork shared{count, work, ofPieces};
  // A task may be worth taking long after it was offered.
  if (count > 1 && mayBeHelped(ofPieces)) {
    helpersHere->share(shared);
  } else {
    shared.doWhatIsLeft(helpersHere, false);
  }
  if (shared.failure) std::rethrow_exception(shared.failure);
}

}  // namespace

void forEachTask(std::int64_t count, const IndexedWork& work) { shareOut(count, work, false); }
void forEachPiece(std::int64_t count, const IndexedWork& work) { shareOut(count, work, true); }

void forEachStretch(std::int64_t count, std::int64_t valuesEach, StretchWork work) {
  constexpr std::int64_t kFewestValues = 16 << 10;
  constexpr std::int64_t kMostPieces = 64;
  const std::int64_t pieces = std::min({count, count * valuesEach / kFewestValues, kMostPieces});
  if (pieces < 2 || !mayBeHelped(true)) return work(0, count);
  forEachPiece(pieces,
               [&](std::int64_t piece) { work(count * piece / pieces, count * (piece + 1) / pieces); });
}

}  // namespace ql
