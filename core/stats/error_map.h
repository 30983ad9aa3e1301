#pragma once

#include <vector>

#include "core/tensor/tensor.h"

namespace ql {

/// Where in a feature map, or along a sequence, the error lies: its mean square over the channels, on a
/// coarse grid.
class ErrorMap {
 public:
  ErrorMap() = default;
  /// It stays empty unless tensors of that shape have one or two axes besides the batch and the channels.
  ErrorMap(const Shape& shape, int channelAxis);

  /// Both are float32, of one shape. Their lengths may differ from sample to sample.
  void add(const Tensor& reference, const Tensor& quantized);
  void merge(const ErrorMap& other);

  /// 0 until something was added.
  std::int64_t samples() const { return samples_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  /// The root mean square of a cell; NaN where no finite value fell into it.
  double errorAt(std::int64_t row, std::int64_t column) const;

 private:
  int rank_ = 0;
  bool channelsLast_ = false;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t samples_ = 0;
  std::vector<double> squares_;
  std::vector<double> counts_;
};

}  // namespace ql
