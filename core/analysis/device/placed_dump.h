#pragma once

#include "core/analysis/device/readings.h"

namespace ql {

/// A dump whose names, layouts, scales and batches were worked out against the quantized model.
class PlacedDump {
 public:
  /// `firstSample` is the place of the pair's first sample among those that the dump was made from.
  /// Throws an Error that names the dump if no computed tensor has a place.
  PlacedDump(const PreparedPair& pair, const DevicePoints& points, const Dump& dump,
             std::int64_t firstSample);

  /// Those of the pair that it has a run for.
  const Ints& samples() const { return samples_; }
  /// One of them, on which it was placed.
  std::int64_t fullSample() const { return fullSample_; }
  bool has(int point) const { return placed_.contains(point); }
  std::int64_t count() const { return std::ssize(placed_); }
  const std::string& labelOf(int point) const { return placed_.at(point).label; }
  bool isGuessed(int point) const { return placed_.at(point).chosen.guessed; }

  /// Real values. Absent for a point that it lacks; if only this run does, that is listed.
  Tensor valuesAt(int point, std::int64_t sample, const Shape& shape);

  void leaveOut(int point, std::string reason);
  /// Throws if no computed tensor is left.
  void requireAny() const;
  const std::vector<UnplacedTensor>& unplaced() const { return unplaced_; }
  std::vector<std::string> notes() const;

 private:
  struct Placed {
    std::string label;
    ChosenReading chosen;
  };
  struct Attempt {
    std::map<int, std::vector<ScoredReading>> readings;
    std::vector<UnplacedTensor> unplaced;
  };

  std::vector<std::int64_t> possibleRows(const DumpedNames& names) const;
  const DumpRun* runOf(std::int64_t sample) const;
  /// The first sample of the pair in that run, or kNone.
  std::int64_t sampleIn(std::int64_t run) const;
  std::size_t fullestRun() const;
  Attempt tryReadings(const DumpedNames& names, std::int64_t sample) const;
  void place();
  void findSamples();

  const PreparedPair& pair_;
  const DevicePoints& points_;
  const Dump& dump_;
  std::int64_t firstSample_;
  std::int64_t rows_ = 1;
  std::int64_t fullSample_ = 0;
  Ints samples_;
  std::map<int, Placed> placed_;
  std::vector<UnplacedTensor> unplaced_;
  std::vector<std::string> notes_;

  const DumpRun* openRun_ = nullptr;
  std::map<std::string, DumpedTensor> listed_;
  std::map<int, Tensor> batches_;  ///< Of the open run, where it has several samples.
};

}  // namespace ql
