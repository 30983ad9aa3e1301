#pragma once

#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

namespace ql {

/// Some of the rows that a product multiplies its weights with: [count, channels × taps], channel by channel.
/// `x` has its channels on `channelAxis`. For a convolution, `window` is placed on it; else it has no axes.
Tensor samplePatches(const Tensor& x, int channelAxis, const PlacedWindow& window, std::int64_t most,
                     std::uint32_t seed);

/// The mean and the second moments of such rows. Only columns within one block are related, which bounds
/// memory and time; a block never spans two groups.
class InputMoments {
 public:
  struct Block {
    std::int64_t first = 0;
    std::int64_t width = 0;
    std::vector<float> products;  ///< width × width sums.
  };

  InputMoments() = default;
  InputMoments(std::int64_t groups, std::int64_t channelsPerGroup, std::int64_t taps);

  void add(const Tensor& rows);
  void merge(const InputMoments& other);

  std::int64_t rows() const { return rows_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  double meanOf(std::int64_t column) const {
    return rows_ > 0 ? sums_[column] / static_cast<double>(rows_) : 0;
  }

 private:
  std::vector<Block> blocks_;
  std::vector<double> sums_;
  std::int64_t rows_ = 0;
};

}  // namespace ql
