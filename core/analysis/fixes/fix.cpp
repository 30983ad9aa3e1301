#include "core/analysis/fixes/fix.h"

#include <algorithm>
#include <array>

#include <set>
#include "core/base/text.h"

namespace ql {
namespace {

struct FixRow {
  const char* name;
  const char* title;
};

constexpr std::array kFixRows{
    FixRow{"rebuild", trLater("Built again from the reference")},
    FixRow{"restore-nodes", trLater("Nodes computed as the reference does")},
    FixRow{"restore-weights", trLater("The reference's weights")},
    FixRow{"restore-biases", trLater("The reference's biases")},
    FixRow{"restore-activations", trLater("Lost activations put back")},
    FixRow{"requantize-biases", trLater("Biases rounded again, with a scale that holds them")},
    FixRow{"fit-weight-scales", trLater("Scales fitted to the weights")},
    FixRow{"turn-weight-scales", trLater("Weight scales along the right axis")},
    FixRow{"float-constants", trLater("Constants left unrounded")},
    FixRow{"tame-constants", trLater("Huge mask or pad constants made small")},
    FixRow{"raise-epsilon", trLater("An epsilon that float16 can hold")},
    FixRow{"new-ranges", trLater("New ranges from the samples, with headroom")},
    FixRow{"cut-ranges", trLater("Ranges cut where their readers saturate")},
    FixRow{"per-channel", trLater("A scale for each weight channel")},
    FixRow{"products-only", trLater("Rounding only around products")},
    FixRow{"balance", trLater("Factors moved from activations into weights")},
    FixRow{"error-feedback", trLater("Weights rounded with error feedback")},
    FixRow{"bias-correction", trLater("Biases corrected for the weights' rounding")},
    FixRow{"tensor-scheme", trLater("Another scheme for a tensor")},
    FixRow{"weight-scheme", trLater("Another scheme for weights")},
    FixRow{"wider-weights", trLater("8 bits for weights")},
    FixRow{"smaller-blocks", trLater("Smaller blocks of weights")},
    FixRow{"wider-tensors", trLater("16 bits for tensors")},
    FixRow{"float-tensors", trLater("Tensors left unrounded")},
    FixRow{"float-nodes", trLater("Nodes left in float32")},
};
static_assert(kFixRows.size() == static_cast<std::size_t>(FixKind::Count), "each fix needs its row");

}  // namespace

const char* nameOf(FixKind kind) { return kFixRows.at(static_cast<std::size_t>(kind)).name; }

std::string titleOf(FixKind kind) { return tr(kFixRows.at(static_cast<std::size_t>(kind)).title); }

std::optional<FixKind> fixNamed(std::string_view name) {
  const auto* found = std::ranges::find_if(kFixRows, [&](const FixRow& row) { return row.name == name; });
  return found == kFixRows.end() ? std::nullopt
                                 : std::optional(static_cast<FixKind>(found - kFixRows.begin()));
}

std::vector<FixKind> searchedFixes() {
  std::vector<FixKind> kinds;
  for (std::size_t row = 0; row < kFixRows.size(); ++row) {
    const auto kind = static_cast<FixKind>(row);
    if (!comesWithRebuild(kind) && kind != FixKind::TensorScheme && kind != FixKind::WeightScheme)
      kinds.push_back(kind);
  }
  return kinds;
}

bool fitsInFile(const Fix& fix) {
  if (fix.kind != FixKind::TensorScheme && fix.kind != FixKind::WeightScheme) return true;
  if (!fix.scheme || fix.scheme->multiplierBits < 32 || fix.scheme->sharedGridBits > 0) return false;
  const Alternative& scheme = *fix.scheme;
  if (fix.kind == FixKind::TensorScheme)
    return fix.range && (scheme.bits == 8 || scheme.bits == 16) && !scheme.perChannel;
  return scheme.bits <= 8 && !scheme.powerOfTwo &&
         scheme.range.value_or(RangeMethod::MinMax) == RangeMethod::MinMax;
}

void addFixes(Fixes& fixes, const Fixes& more) {
  for (const Fix& fix : more) {
    const auto same = std::ranges::find_if(fixes, [&](const Fix& other) {
      return std::tie(other.kind, other.range, other.scheme, other.axis) ==
             std::tie(fix.kind, fix.range, fix.scheme, fix.axis);
    });
    if (same == fixes.end()) {
      fixes.push_back(fix);
    } else if (same->tensors.empty() || fix.tensors.empty()) {
      same->tensors.clear();
    } else {
      std::set<std::string> known(same->tensors.begin(), same->tensors.end());
      std::ranges::copy_if(fix.tensors, std::back_inserter(same->tensors),
                           [&](const std::string& name) { return known.insert(name).second; });
    }
  }
}

std::string Alternative::label() const {
  constexpr std::array kMethods{trLater("min-max"), trLater("least squares"), trLater("KL divergence")};
  std::vector<std::string> parts{tr("{} bits", bits), symmetric ? tr("symmetric") : tr("asymmetric")};
  if (perChannel) parts.push_back(tr("per channel"));
  if (powerOfTwo) parts.push_back(tr("power of two"));
  if (range)
    parts.push_back(*range == RangeMethod::Percentile ? tr("percentile {:g}", percentile)
                                                      : tr(kMethods.at(static_cast<int>(*range))));
  if (multiplierBits < 32) parts.push_back(tr("{}-bit multiplier", multiplierBits));
  if (sharedGridBits > 0) parts.push_back(tr("{}-bit shared grid", sharedGridBits));
  return join(parts, ", ");
}

}  // namespace ql
