#include "core/stats/counts.h"

#include <numeric>

namespace ql {

Counts Counts::of(const std::vector<std::int64_t>& counts) {
  Counts result(counts.size());
  for (std::size_t index = 0; index < counts.size(); ++index) result.add(index, counts[index]);
  return result;
}

std::vector<std::uint32_t> Counts::filled() const {
  // Whether a count is 0 cannot be foreseen, so no branch asks.
  std::vector<std::uint32_t> indices(size() + 1);
  std::size_t found = 0;
  for (std::uint32_t index = 0, end = size(); index < end; ++index) {
    indices[found] = index;
    found += (*this)[index] != 0 ? 1 : 0;
  }
  indices.resize(found);
  return indices;
}

std::int64_t Counts::total() const {
  return std::accumulate(bytes_.begin(), bytes_.end(), std::reduce(carried_.begin(), carried_.end()));
}

std::vector<std::int64_t> Counts::list() const {
  std::vector<std::int64_t> counts(size());
  for (std::size_t index = 0; index < size(); ++index) counts[index] = (*this)[index];
  return counts;
}

void Counts::carry(std::size_t index, std::int64_t count) {
  carried_.resize(size());
  carried_[index] += count;
}

}  // namespace ql
