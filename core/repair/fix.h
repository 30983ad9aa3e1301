#pragma once

#include <set>

#include "core/analysis/diagnosis/finding.h"

namespace ql::repair {

/// Each has a row in fix.cpp. They are applied in this order.
enum class FixKind : std::uint8_t {
  Rebuild,
  TameConstants,
  RaiseEpsilon,
  NewRanges,
  CutRanges,
  PerChannel,
  ProductsOnly,
  Balance,
  ErrorFeedback,
  BiasCorrection,
  WiderWeights,
  WiderTensors,
  FloatTensors,
  FloatNodes,
  Count,
};

/// A change to the quantized model, as plain data.
struct Fix {
  FixKind kind = FixKind::Rebuild;
  /// Where it applies, by the reference's tensor names; a node goes by its result. Empty for everywhere.
  std::vector<std::string> tensors;
};

/// "new-ranges", "per-channel", ...: the keys of JSON and of the command line.
const char* nameOf(FixKind kind);
/// In the user's language.
std::string titleOf(FixKind kind);
std::optional<FixKind> fixNamed(std::string_view name);
std::vector<std::string> fixNames();

/// What can mend a finding of that kind; empty where no change to the file can.
std::set<FixKind> fixesAgainst(FindingKind kind);

}  // namespace ql::repair
