#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/stats/range_choice.h"

namespace ql {

/// Another way to round one tensor.
struct Alternative {
  int bits = 8;
  bool symmetric = false;
  bool powerOfTwo = false;
  bool perChannel = false;
  /// How the range is chosen from the values. Without one, the present range stays.
  std::optional<RangeMethod> range;
  double percentile = 99.9;
  /// For the result of a convolution or matrix product: the bits of the multiplier that takes its sums to
  /// this scale.
  int multiplierBits = 32;
  /// For the result of an Add: the bits of the grid that its operands are moved to first; 0 for none.
  int sharedGridBits = 0;

  /// "8 bits, symmetric, per channel, least squares".
  std::string label() const;
  bool operator==(const Alternative&) const = default;
};

/// Each has a row in fix.cpp. A repair applies them in this order.
enum class FixKind : std::uint8_t {
  Rebuild,
  RestoreNodes,
  RestoreWeights,
  RestoreBiases,
  RestoreActivations,
  RequantizeBiases,
  FitWeightScales,
  TurnWeightScales,
  FloatConstants,
  TameConstants,
  RaiseEpsilon,
  NewRanges,
  CutRanges,
  PerChannel,
  ProductsOnly,
  Balance,
  ErrorFeedback,
  BiasCorrection,
  TensorScheme,
  WeightScheme,
  WiderWeights,
  SmallerBlocks,
  WiderTensors,
  FloatTensors,
  FloatNodes,
  Count,
};

/// A change to the quantized model, as plain data. A Patcher tries it, adviceOn() puts it in a quantizer's
/// terms, and a repair writes it into the file.
struct Fix {
  FixKind kind = FixKind::Rebuild;
  /// Where it applies, by the reference's tensor names; a node or weight goes by its layer. Empty for
  /// everywhere.
  std::vector<std::string> tensors;
  std::optional<std::pair<double, double>> range;  ///< That the first of those gets.
  std::optional<Alternative> scheme;               ///< Of TensorScheme and WeightScheme.
  std::optional<std::int64_t> axis;                ///< Of TurnWeightScales.

  bool operator==(const Fix&) const = default;
};
using Fixes = std::vector<Fix>;

/// Joins fixes that differ only in their places.
void addFixes(Fixes& fixes, const Fixes& more);

/// "new-ranges", "per-channel", ...: the keys of JSON and of the command line.
const char* nameOf(FixKind kind);
/// In the user's language.
std::string titleOf(FixKind kind);
std::optional<FixKind> fixNamed(std::string_view name);

/// A model that is built again from its reference has these without asking.
constexpr bool comesWithRebuild(FixKind kind) { return kind <= FixKind::FloatConstants; }
/// Those that a repair's search chooses among.
std::vector<FixKind> searchedFixes();
/// False for a scheme that describes a chip, or that no file format has.
bool fitsInFile(const Fix& fix);

}  // namespace ql
