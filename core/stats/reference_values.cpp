#include "core/stats/reference_values.h"

#include <algorithm>

namespace ql {

void ReferenceValues::add(std::span<const float> values, Extremes extremes) {
  constexpr std::size_t kFewValues = 512;
  if (few_.size() + values.size() > kFewValues) return histogram_.add(values, extremes);
  few_.insert(few_.end(), values.begin(), values.end());
}

void ReferenceValues::merge(const ReferenceValues& other) {
  histogram_.merge(other.histogram_);
  add(other.few_, finiteExtremesOf(other.few_));
}

Histogram ReferenceValues::histogram() const {
  Histogram all = histogram_;
  all.add(few_);
  return all;
}

Extremes ReferenceValues::extremes() const {
  const auto [lowest, highest] = finiteExtremesOf(few_);
  if (histogram_.counts.empty()) return {lowest, highest};
  return {std::min(lowest, histogram_.lowest), std::max(highest, histogram_.highest)};
}

bool ReferenceValues::anyFinite() const {
  const auto [lowest, highest] = extremes();
  return lowest <= highest;
}

}  // namespace ql
