#include "core/stats/error_map.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

constexpr std::int64_t kMostCellsInSide = 28;
constexpr std::int64_t kMostCellsInSequence = 128;

}  // namespace

ErrorMap::ErrorMap(const Shape& shape, int channelAxis) : channelsLast_(channelAxis != 1) {
  const auto rank = static_cast<int>(shape.size());
  if (rank < 3 || rank > 4 || (channelAxis != 1 && channelAxis != rank - 1)) return;
  const std::int64_t height = rank == 4 ? shape[channelsLast_ ? 1 : 2] : 1;
  const std::int64_t width = shape[channelsLast_ ? rank - 2 : rank - 1];
  if (height * width < 2) return;
  rank_ = rank;
  rows_ = std::min(height, kMostCellsInSide);
  columns_ = std::min(width, height == 1 ? kMostCellsInSequence : kMostCellsInSide);
}

void ErrorMap::add(const Tensor& reference, const Tensor& quantized) {
  if (rank_ == 0 || reference.rank() != rank_ || reference.size() == 0) return;
  const std::int64_t height = rank_ == 4 ? reference.dim(channelsLast_ ? 1 : 2) : 1;
  const std::int64_t width = reference.dim(channelsLast_ ? -2 : -1);
  const std::int64_t area = height * width;
  const std::int64_t depth = channelsLast_ ? reference.dim(-1) : 1;
  const float* expected = reference.values<float>().data();
  const float* actual = quantized.values<float>().data();
  std::vector<float> ofPlaces(area);
  for (std::int64_t start = 0; start < reference.size(); start += area * depth) {
    for (std::int64_t place = 0; place < area && depth == 1; ++place) {
      const float error = actual[start + place] - expected[start + place];
      ofPlaces[place] += error * error;
    }
    for (std::int64_t place = 0; place < area && depth > 1; ++place) {
      float sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::int64_t index = start + place * depth; index < start + (place + 1) * depth; ++index)
        sum += (actual[index] - expected[index]) * (actual[index] - expected[index]);
      ofPlaces[place] += sum;
    }
  }
  squares_.resize(rows_ * columns_);
  counts_.resize(squares_.size());
  const std::int64_t valuesInPlace = reference.size() / area;
  for (std::int64_t place = 0; place < area; ++place) {
    if (!std::isfinite(ofPlaces[place])) continue;
    const std::int64_t cell = place / width * rows_ / height * columns_ + place % width * columns_ / width;
    squares_[cell] += ofPlaces[place];
    counts_[cell] += static_cast<double>(valuesInPlace);
  }
  ++samples_;
}

void ErrorMap::merge(const ErrorMap& other) {
  squares_.resize(std::max(squares_.size(), other.squares_.size()));
  counts_.resize(squares_.size());
  for (std::size_t cell = 0; cell < other.squares_.size(); ++cell) {
    squares_[cell] += other.squares_[cell];
    counts_[cell] += other.counts_[cell];
  }
  samples_ += other.samples_;
}

double ErrorMap::errorAt(std::int64_t row, std::int64_t column) const {
  const std::size_t cell = row * columns_ + column;
  return counts_.at(cell) == 0 ? NAN : std::sqrt(squares_[cell] / counts_[cell]);
}

}  // namespace ql
