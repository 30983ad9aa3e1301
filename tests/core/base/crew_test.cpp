#include "core/base/crew.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <set>
#include <thread>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ql::test {
namespace {

TEST(Crew, DoesEachPieceOfEachTaskOnceOnNoMoreThreadsThanItHas) {
  for (const int threads : {1, 2, 5}) {
    const Crew crew(threads);
    const Crew inner(9);
    std::mutex mutex;
    std::set<std::thread::id> seen;
    std::vector<int> done(7UL * 50);
    forEachTask(7, [&](std::int64_t task) {
      forEachPiece(50, [&](std::int64_t piece) {
        ++done[task * 50 + piece];
        const std::scoped_lock lock(mutex);
        seen.insert(std::this_thread::get_id());
      });
    });
    EXPECT_EQ(std::ranges::count(done, 1), std::ssize(done));
    EXPECT_LE(std::ssize(seen), threads);
  }
}

TEST(Crew, LendsAnIdleThreadToAKernel) {
  const Crew crew(2);
  std::latch both(2);
  std::array<std::thread::id, 2> threads;
  forEachPiece(2, [&](std::int64_t piece) {
    both.arrive_and_wait();
    threads[piece] = std::this_thread::get_id();
  });
  EXPECT_NE(threads[0], threads[1]);
}

TEST(Crew, PassesOnAHelpersFailureAndWorksOn) {
  const Crew crew(2);
  std::latch both(2);
  const std::thread::id owner = std::this_thread::get_id();
  const auto failElsewhere = [&](std::int64_t /*piece*/) {
    both.arrive_and_wait();
    if (std::this_thread::get_id() != owner) throw Error("a helper failed");
  };
  EXPECT_THROW(forEachPiece(2, failElsewhere), Error);
  std::atomic<int> done = 0;
  forEachPiece(10, [&](std::int64_t /*piece*/) { ++done; });
  EXPECT_EQ(done, 10);
}

TEST(Crew, StretchesCoverEachItemOnce) {
  const Crew crew(3);
  for (const std::int64_t valuesEach : {0, 1, 700, 100'000}) {
    for (const std::int64_t count : {0, 1, 95, 70'001}) {
      std::vector<int> done(count);
      forEachStretch(count, valuesEach, [&](std::int64_t first, std::int64_t end) {
        for (std::int64_t item = first; item < end; ++item) ++done.at(item);
      });
      EXPECT_EQ(std::ranges::count(done, 1), count) << valuesEach;
    }
  }
}

TEST(Crew, TellsTheEarliestItemsFailureWhicheverCameFirst) {
  const Progress progress;
  std::latch laterFailed(1);
  try {
    forEachInParallel(2, 2, progress, [&](int /*worker*/, std::int64_t item) {
      item == 0 ? laterFailed.wait() : laterFailed.count_down();
      if (item == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      throw Error(std::to_string(item));
    });
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "0");
  }
}

TEST(Crew, ThreadsEndWithTheirThreadLocalsIntact) {
  static constexpr std::array<std::int64_t, 4> kMarks{1, 2, 3, 4};
  static std::atomic<int> intact = 0;
  struct Witness {
    ~Witness() { intact += marks == kMarks ? 1 : 0; }
    std::array<std::int64_t, 4> marks{};
  };
  const std::thread::id owner = std::this_thread::get_id();
  for (int round = 1; round <= 5; ++round) {
    std::latch both(2);
    {
      const Crew crew(2);
      forEachTask(2, [&](std::int64_t /*task*/) {
        both.arrive_and_wait();
        thread_local Witness witness;
        if (std::this_thread::get_id() != owner) witness.marks = kMarks;
      });
    }
    EXPECT_EQ(intact, round);
  }
}

TEST(Crew, StopsBetweenPiecesOnceCancelled) {
  Progress progress;
  const Progress::Scope scope(progress);
  int done = 0;
  const auto cancel = [&](std::int64_t /*piece*/) {
    ++done;
    progress.cancel();
  };
  EXPECT_THROW(forEachPiece(10, cancel), Cancelled);
  EXPECT_EQ(done, 1);
}

}  // namespace
}  // namespace ql::test
