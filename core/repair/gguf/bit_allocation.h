#pragma once

#include <cstdint>
#include <vector>

namespace ql {

/// One way to store a tensor.
struct StorageChoice {
  std::int64_t bytes = 0;
  double loss = 0;  ///< The tensors' losses are taken to add up.
};

/// Each tensor starts at the first of its choices. Takes the change that gains most for each byte, again and
/// again, while one fits into `room` more bytes and less than `enough` was gained. Gives each tensor's
/// choice.
std::vector<std::size_t> allocateBytes(const std::vector<std::vector<StorageChoice>>& tensors,
                                       std::int64_t room, double enough);

}  // namespace ql
