#pragma once

#include <cstdint>
#include <vector>

namespace ql {

/// A list of counters. Each takes one byte until one passes 255, as a graph may have very many small layers.
class Counts {
 public:
  Counts() = default;
  explicit Counts(std::size_t size) : bytes_(size) {}
  /// None may be negative.
  static Counts of(const std::vector<std::int64_t>& counts);

  std::size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  std::int64_t operator[](std::size_t index) const {
    return bytes_[index] + (carried_.empty() ? 0 : carried_[index]);
  }
  void add(std::size_t index, std::int64_t count) {
    const std::int64_t sum = bytes_[index] + count;
    bytes_[index] = static_cast<std::uint8_t>(sum);
    if (sum > UINT8_MAX) carry(index, sum - bytes_[index]);
  }

  /// The indices whose count is not 0, in order.
  std::vector<std::uint32_t> filled() const;
  std::int64_t total() const;
  std::vector<std::int64_t> list() const;
  bool operator==(const Counts&) const = default;

 private:
  void carry(std::size_t index, std::int64_t count);

  std::vector<std::uint8_t> bytes_;
  std::vector<std::int64_t> carried_;  ///< Multiples of 256; empty while all are 0.
};

}  // namespace ql
