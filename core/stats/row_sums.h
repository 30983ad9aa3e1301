#pragma once

#include <cstdint>
#include <span>

namespace ql {

struct RowSums {
  double signal = 0;    ///< Of the reference's squares.
  double noise = 0;     ///< Of the errors' squares.
  double products = 0;  ///< Of reference and error.

  void add(const RowSums& other) {
    signal += other.signal;
    noise += other.noise;
    products += other.products;
  }
};

/// Each term is multiplied by its weight, unless `weights` is null.
RowSums sumsOfRow(const float* reference, const float* actual, const float* weights, std::int64_t count);

bool allFinite(std::span<const float> values);

}  // namespace ql
