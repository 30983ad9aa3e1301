// One kind of fault in many layers, as a transformer's outlier channels are. Each layer then does enough
// harm to hide the repair of any other, so they are tried and told as one.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/diagnosis/examination.h"

namespace ql {
namespace {

constexpr std::size_t kLeastRecurring = 3;
/// The worst are also tried alone, since the others may only be the symptoms of one.
constexpr std::size_t kTriedAlone = 2;
constexpr std::size_t kOthersNamed = 4;

/// `alike` is sorted, strong ones and then the largest shares first.
Suspect together(const Examination& examination, const std::vector<Suspect>& alike, std::size_t strong) {
  Suspect all{.finding = alike[0].finding,
              .dependsOnData = alike[0].dependsOnData,
              .ofWeights = alike[0].ofWeights,
              .recurring = true,
              .remedy = tr("Repairing every layer that shows this")};
  std::vector<std::string> names;
  for (const Suspect& suspect : alike) {
    addFixes(all.fixes, suspect.fixes);
    all.explains.insert(suspect.finding.layer);
    all.explains.insert(suspect.explains.begin(), suspect.explains.end());
    if (&suspect != alike.data() && names.size() < kOthersNamed)
      names.push_back(examination.nameOf(suspect.finding.layer));
  }
  all.finding.title += " " + tr("So it is in {} more layers.", strong - 1);
  all.finding.evidence += " " + tr("The next worst are {}.", join(names, ", "));
  return all;
}

}  // namespace

void gatherRecurring(Examination& examination) {
  std::map<SuspectSort, std::size_t> strongOfSort;
  for (const Suspect& suspect : examination.suspects) {
    if (suspect.strong && !suspect.alwaysTold && !suspect.byShare) ++strongOfSort[suspect.sort()];
  }
  for (const auto& [sort, strong] : strongOfSort) {
    if (strong < kLeastRecurring) continue;
    const auto ofKind = std::ranges::stable_partition(examination.suspects, [&](const Suspect& suspect) {
      return suspect.sort() != sort || suspect.alwaysTold;
    });
    std::vector<Suspect> alike(ofKind.begin(), ofKind.end());
    examination.suspects.erase(ofKind.begin(), ofKind.end());
    std::ranges::stable_sort(alike, {}, [&](const Suspect& suspect) {
      const LayerResult& layer = examination.comparison.layers[suspect.finding.layer];
      return std::tuple(!suspect.strong, -std::fmax(suspect.ofWeights ? layer.weightShare : layer.share, 0),
                        std::fmin(layer.own.rank(), HUGE_VAL));
    });
    examination.suspects.push_back(together(examination, alike, strong));
    examination.suspects.insert(examination.suspects.end(), alike.begin(), alike.begin() + kTriedAlone);
  }
}

}  // namespace ql
