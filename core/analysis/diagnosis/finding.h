#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/fixes/fix.h"
#include "core/analysis/tasks/task_result.h"
#include "core/graph/graph.h"
#include "core/stats/error_figures.h"
#include "core/stats/histogram.h"

namespace ql {

enum class Severity : std::uint8_t { Error, Warning, Note };

/// "error", "warning", "note": the keys of JSON. Pass them through tr() for showing.
const char* nameOf(Severity severity);

/// Each has a row in kinds.cpp.
enum class FindingKind : std::uint8_t {
  Clipping,
  WideRange,
  InputRange,
  MixedRanges,
  ChannelImbalance,
  WrongAxis,
  BiasScale,
  WeightsDiffer,
  ActivationLost,
  NonFinite,
  Unexplained,
  RuntimeRisk,
  ScaleMismatch,
  InitialRange,
  DifferentNetworks,
  SameFile,
  ReferenceQuantized,
  Invalid,
  HugeConstant,
  Uncalibrated,
  GraphDiffers,
  Outliers,
  Amplified,
  Spread,
  NotQuantized,
  BadSample,
  DeviceDiffers,
  Count,
};

/// "clipping", "wide-range", ...: the keys of JSON.
const char* nameOf(FindingKind kind);
/// The same in a few words, in the user's language.
std::string titleOf(FindingKind kind);
std::optional<FindingKind> kindNamed(std::string_view name);

/// The one picture that shows a finding's evidence: a histogram, or one bar for each channel.
struct Picture {
  std::string title;
  std::string xLabel;
  std::string yLabel;
  Histogram histogram;
  std::vector<double> bars;  ///< Used when the histogram is empty.
  /// A quantizer's range on the histogram's x axis, or a band of healthy values on the bars' y axis.
  std::optional<std::pair<double, double>> band;
  std::string bandLabel;     ///< What a band on the y axis is.
  bool logarithmic = false;  ///< The bars differ by orders of magnitude.
};

/// Where a logarithmic axis starts, so that the bars and the top of the band all show. Nothing if none is
/// above 0.
std::optional<double> logarithmicFloorOf(const std::vector<double>& bars,
                                         const std::optional<std::pair<double, double>>& band);

/// What a trial of a fix did to the output that it helped most. See formatDecibels() for the special values.
struct Proof {
  double beforeDb = kUndefined;
  double afterDb = kUndefined;
  std::int64_t samples = 0;
  Answers answers = Answers::Unknown;  ///< After it, on those samples.
  std::string sentence;                ///< "Widening this range lifts the output from 11.2 dB to 35.1 dB."
};

struct Finding {
  FindingKind kind = FindingKind::Unexplained;
  Severity severity = Severity::Note;
  std::string reference;  ///< The place, by the reference's tensor name; the model's own when it is alone.
  int layer = kNone;      ///< In Comparison::layers.
  NodeId node = kNone;    ///< In the quantized model.
  std::string title;      ///< One short sentence that names the place and the fault.
  std::string evidence;
  std::string advice;
  std::optional<Proof> proof;
  std::optional<Picture> picture;
  Fixes fixes;  ///< What mends it, and what its proof tried. The first is the main one.
};

}  // namespace ql
