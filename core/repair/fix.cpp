#include "core/repair/fix.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace ql::repair {
namespace {

struct FixRow {
  const char* name;
  const char* title;
};

constexpr std::array kFixRows{
    FixRow{"rebuild", trLater("The reference's nodes, weights and biases, rounded again")},
    FixRow{"tame-constants", trLater("Huge mask or pad constants made small")},
    FixRow{"raise-epsilon", trLater("An epsilon that float16 can hold")},
    FixRow{"new-ranges", trLater("New ranges from the samples, with headroom")},
    FixRow{"cut-ranges", trLater("Ranges cut where their readers saturate")},
    FixRow{"per-channel", trLater("A scale for each weight channel")},
    FixRow{"products-only", trLater("Rounding only around products")},
    FixRow{"balance", trLater("Factors moved from activations into weights")},
    FixRow{"error-feedback", trLater("Weights rounded with error feedback")},
    FixRow{"bias-correction", trLater("Biases corrected for the weights' rounding")},
    FixRow{"wider-weights", trLater("8 bits for weights")},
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

std::vector<std::string> fixNames() {
  std::vector<std::string> names(kFixRows.size());
  std::ranges::transform(kFixRows, names.begin(), &FixRow::name);
  return names;
}

std::set<FixKind> fixesAgainst(FindingKind kind) {
  using enum FixKind;
  using Kind = FindingKind;

  // clang-format off
  switch (kind) {
    case Kind::Clipping: case Kind::WideRange: case Kind::InputRange: case Kind::Uncalibrated:
    case Kind::InitialRange:
      return {Rebuild, NewRanges, CutRanges};
    case Kind::ChannelImbalance:
      return {Rebuild, PerChannel};
    case Kind::WrongAxis: case Kind::BiasScale: case Kind::WeightsDiffer: case Kind::ActivationLost:
    case Kind::Unexplained: case Kind::ScaleMismatch: case Kind::Invalid: case Kind::GraphDiffers:
      return {Rebuild, NewRanges};
    case Kind::HugeConstant:
      return {Rebuild, TameConstants, NewRanges, FloatTensors, FloatNodes};
    case Kind::NonFinite:
      return {Rebuild, TameConstants, RaiseEpsilon, FloatNodes};
    case Kind::MixedRanges: case Kind::Outliers:
      return {Rebuild, CutRanges, PerChannel, Balance, WiderTensors, FloatTensors, FloatNodes};
    case Kind::Amplified:
      return {Rebuild, WiderTensors, FloatTensors, FloatNodes};
    case Kind::Spread:
      return {Rebuild, PerChannel, ProductsOnly, ErrorFeedback, BiasCorrection, WiderWeights, WiderTensors};
    default:
      return {};
  }
  // clang-format on
}

}  // namespace ql::repair
