#include "core/repair/gguf/bit_allocation.h"

#include <algorithm>

#include "core/base/progress.h"

namespace ql {

std::vector<std::size_t> allocateBytes(const std::vector<std::vector<StorageChoice>>& tensors,
                                       std::int64_t room, double enough) {
  std::vector<std::size_t> chosen(tensors.size());
  while (enough > 0) {
    throwIfCancelled();
    double bestRate = 0;
    std::pair<std::size_t, std::size_t> best;
    for (std::size_t tensor = 0; tensor < tensors.size(); ++tensor) {
      const StorageChoice& now = tensors[tensor][chosen[tensor]];
      for (std::size_t choice = 0; choice < tensors[tensor].size(); ++choice) {
        const auto [bytes, loss] = tensors[tensor][choice];
        const double rate =
            (now.loss - loss) / static_cast<double>(std::max<std::int64_t>(bytes - now.bytes, 1));
        if (bytes - now.bytes > room || !(rate > bestRate)) continue;
        bestRate = rate;
        best = {tensor, choice};
      }
    }
    if (bestRate == 0) break;
    const auto [tensor, choice] = best;
    room -= tensors[tensor][choice].bytes - tensors[tensor][chosen[tensor]].bytes;
    enough -= tensors[tensor][chosen[tensor]].loss - tensors[tensor][choice].loss;
    chosen[tensor] = choice;
  }
  return chosen;
}

}  // namespace ql
