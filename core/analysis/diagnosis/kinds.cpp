#include "core/analysis/diagnosis/finding.h"
namespace ql {
namespace {
constexpr std::array kKindNames{"clipping",           "wide-range",    "input-range",        "mixed-ranges",
                                "channel-imbalance",  "wrong-axis",    "bias-scale",         "weights-differ",
                                "activation-lost",    "non-finite",    "unexplained",        "runtime-risk",
                                "scale-mismatch",     "initial-range", "different-networks", "same-file",
                                "reference-quantized"};
}
const char* nameOf(FindingKind kind) { return kKindNames.at(static_cast<int>(kind)); }
std::optional<FindingKind> kindNamed(std::string_view name) {
  for (int i = 0; i < kKindNames.size(); ++i)
    if (name == kKindNames[i]) return static_cast<FindingKind>(i);
  return {};
}
}  // namespace ql