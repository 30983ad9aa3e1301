#include "core/analysis/diagnosis/finding.h"

#include <algorithm>
#include <cmath>
#include "core/base/text.h"

namespace ql {

const char* nameOf(Severity severity) {
  if (severity == Severity::Error) return trLater("error");
  return severity == Severity::Warning ? trLater("warning") : trLater("note");
}

std::optional<double> logarithmicFloorOf(const std::vector<double>& bars,
                                         const std::optional<std::pair<double, double>>& band) {
  // One dead channel must not flatten the rest.
  constexpr double kWidestSpan = 1e6;
  double least = HUGE_VAL;
  double most = 0;
  for (const double value : bars) {
    if (value > 0 && std::isfinite(value))
      std::tie(least, most) = std::pair(std::min(least, value), std::max(most, value));
  }
  if (most == 0) return std::nullopt;
  least = std::max(least, most / kWidestSpan);
  return (band && band->second > 0 ? std::min(least, band->second) : least) / 3;
}

}  // namespace ql
