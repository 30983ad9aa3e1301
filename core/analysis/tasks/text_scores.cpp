#include "core/analysis/tasks/text_scores.h"

#include <algorithm>

namespace ql {

void TextScores::merge(const TextScores& other) {
  windows.insert(other.windows.begin(), other.windows.end());
  bands.resize(std::max(bands.size(), other.bands.size()));
  for (std::size_t index = 0; index < other.bands.size(); ++index) {
    PositionBand& band = bands[index];
    const PositionBand& more = other.bands[index];
    band.first = more.first;
    band.last = std::max(band.last, more.last);
    band.count += more.count;
    band.agreed += more.agreed;
    band.kl += more.kl;
    band.klSquares += more.klSquares;
  }
}

}  // namespace ql
