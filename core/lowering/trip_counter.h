#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"

namespace ql {

/// The trips of nested loops count together, or a few of them could run for ever within the limit.
class TripCounter {
 public:
  TripCounter() {
    if (depth++ == 0) trips = 0;
  }
  ~TripCounter() { --depth; }
  TripCounter(const TripCounter&) = delete;
  TripCounter& operator=(const TripCounter&) = delete;

  static void expect(std::int64_t more) {
    require(more <= limits::kLoopTrips - trips, "a loop is past the limit of {} trips", limits::kLoopTrips);
  }
  static void count() {
    throwIfCancelled();
    expect(1);
    ++trips;
  }

 private:
  static inline thread_local int depth = 0;
  static inline thread_local std::int64_t trips = 0;
};

}  // namespace ql
