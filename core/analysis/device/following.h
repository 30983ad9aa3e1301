#pragma once

#include <cmath>

#include "core/analysis/device/points.h"
#include "core/runtime/execution.h"

namespace ql {

/// One point on one sample. All are real values in the quantized model's layout.
struct FollowedPoint {
  Tensor expected;  ///< What the file computes from the device's nearest tensors upstream.
  Tensor shaken;    ///< The same with codes flipped on the way, wherever the device's are not known.
  Tensor given;     ///< The device's; absent where it has none.
  Tensor actual;    ///< Those on the file's grid.
};

/// How far a device lies from what the file computes from the device's own inputs.
class Departure {
 public:
  void add(const DevicePoint& point, const FollowedPoint& seen, const HiddenPositions& hidden);
  void merge(const Departure& other);

  bool measured() const { return count_ > 0; }
  /// By more than flipped codes explain.
  bool departs() const;
  /// So far that a wrong layout or scale would look the same.
  bool isGross() const { return departs() && !(sqnrDb() >= kGrossDb); }
  double sqnrDb() const;
  double noise() const { return nonFinite_ > 0 ? HUGE_VAL : noise_; }
  /// The SQNR down to which flipped codes explain it.
  double explainedDb() const;
  double changedShare() const { return changed_ / count_; }
  double largest() const { return largest_; }

 private:
  static constexpr double kGrossDb = 20;
  double explained() const;

  double count_ = 0;
  double signal_ = 0;
  double noise_ = 0;
  double shakenNoise_ = 0;
  double allowed_ = 0;
  double step_ = 0;
  double changed_ = 0;
  double largest_ = 0;
  std::int64_t outliers_ = 0;
  std::int64_t nonFinite_ = 0;
};

/// Runs the file as written on one sample, taking over the device's values wherever it has them.
class Follower {
 public:
  Follower(const PreparedPair& pair, const DevicePoints& points);

  /// Gives a point's tensor, in that shape, or an absent one.
  using Source = std::function<Tensor(int point, const Shape& shape)>;
  enum class Next : std::uint8_t { TakeOver, KeepOwn, Stop };
  /// `inputs` are the quantized model's. Visits each point in order.
  void follow(const Tensors& inputs, const Source& source,
              const std::function<Next(int point, const FollowedPoint&)>& visit) const;

  /// One in which each point can be taken once.
  const Program& program() const { return program_; }

 private:
  const DevicePoints& points_;
  Program program_;
};

}  // namespace ql
