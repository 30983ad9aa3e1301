#pragma once

#include <optional>
#include "core/stats/error_figures.h"
#include "core/stats/extremes.h"
#include "core/tensor/tensor.h"

namespace ql {

/// 10 log10(signal / noise), with the special values of formatDecibels(): no noise is exact, and
/// noise without a signal is not measured.
double decibelsOf(double signal, double noise);

/// Running sums over pairs of tensors, from which ErrorFigures follow. They merge across threads.
class ErrorSums {
 public:
  /// One entry for each channel.
  struct Channels {
    std::vector<double> signal;  ///< Sums of the reference's squares.
    std::vector<double> noise;   ///< Sums of the errors' squares.
    std::vector<float> lowest;   ///< Of the reference.
    std::vector<float> highest;
  };

  /// A negative axis keeps no figures by channel. They are also dropped if the number of channels varies.
  explicit ErrorSums(int channelAxis = -1) : channelAxis_(channelAxis) {}

  /// Both are float32 or packed, of one shape. Gives the reference's extremes, where those come for nothing.
  std::optional<Extremes> add(const Tensor& reference, const Tensor& actual, std::int64_t sample);
  void merge(const ErrorSums& other);

  ErrorFigures figures() const;
  const Channels& channels() const { return channels_; }
  std::vector<double> channelSqnrDb() const;

 private:
  void addByRows(const Tensor& reference, const Tensor& actual, std::int64_t sample);
  void mergeChannels(const Channels& other);
  void noteLargest(const LargestError& candidate);

  int channelAxis_;
  Channels channels_;
  std::int64_t count_ = 0;
  double signal_ = 0;
  double noise_ = 0;
  double errors_ = 0;
  double products_ = 0;  ///< Of reference and error.
  LargestError largest_;
  std::int64_t nonFiniteActual_ = 0;
  std::int64_t nonFiniteReference_ = 0;
  bool nonFiniteDiffers_ = false;
};

}  // namespace ql
