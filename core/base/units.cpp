#include "core/base/units.h"

#include <fmt/format.h>

#include <cmath>

namespace ql {

std::string formatNumber(double number) {
  return std::isnan(number) ? "–" : fmt::format("{:.4g}", number + 0.0);
}

std::string formatShare(double share) {
  if (std::isnan(share)) return "–";
  if (share > 0 && share < 1e-4) return "<0.01%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return fmt::format("{:.{}g}%", share * 100, std::abs(share) < 0.01 ? 2 : 3);
}

std::string formatCosine(double cosine) { return std::isnan(cosine) ? "–" : fmt::format("{:.6f}", cosine); }

std::string formatCount(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

}  // namespace ql
