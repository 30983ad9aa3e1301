#include "core/stats/error_figures.h"

#include <array>
#include <cmath>

#include "core/base/text.h"

namespace ql {

const char* keyOf(Outcome outcome) {
  constexpr std::array kKeys{"not-measured", "measured", "exact", "zero-reference", "non-finite"};
  return kKeys.at(static_cast<std::size_t>(outcome));
}

double ErrorFigures::rank() const {
  const bool broken = outcome == Outcome::NonFinite || outcome == Outcome::ZeroReference;
  return broken ? -std::numeric_limits<double>::infinity() : sqnrDb;
}

std::string ErrorFigures::text() const {
  return outcome == Outcome::ZeroReference ? tr("zero reference") : formatDecibels(rank());
}

std::string formatDecibels(double sqnrDb) {
  if (std::isnan(sqnrDb)) return tr("not measured");
  if (std::isinf(sqnrDb)) return sqnrDb > 0 ? tr("exact") : tr("not finite");
  return fmt::format("{:.1f} dB", std::abs(sqnrDb) < 0.05 ? 0.0 : sqnrDb);
}

}  // namespace ql
