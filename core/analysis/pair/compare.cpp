#include "core/analysis/pair/compare.h"

#include <algorithm>
#include <chrono>

#include "core/analysis/diagnosis/diagnose.h"
#include "core/analysis/pair/describe_layers.h"
#include "core/analysis/pair/verdict.h"
#include "core/analysis/weights/tensor_report.h"
#include "core/base/crew.h"

namespace ql {
namespace {

void requireSomethingMeasurable(const PreparedPair& pair) {
  // That the file is invalid is an answer, even where it keeps everything from running.
  if (std::ranges::count(pair.models().quantized->findings, FindingKind::Invalid, &Finding::kind) > 0) return;
  const auto measurable = [&](const TapPair& taps) { return pair.measurable(taps); };
  const auto computed = [&](const Layer& layer) {
    return pair.measurable(layer) && layer.pair.by != PairedBy::Input;
  };
  if (std::ranges::any_of(pair.matching().layers, computed) ||
      std::ranges::any_of(pair.matching().outputs, measurable))
    return;
  for (const Side side : kSides) {
    const std::vector<Refusal>& failures = pair.anatomy(side).probe().failures;
    if (failures.empty()) continue;
    throw Error(pair.models()[side]->file->path + ": " +
                NodeFailure(pair.plan(side).graph(), failures[0]).what());
  }
  fail("{} and {} have no layer or output in common: they are not the same network",
       pair.models().reference->file->path, pair.models().quantized->file->path);
}

using Clock = std::chrono::steady_clock;

void conclude(const PreparedPair& pair, Comparison& comparison, bool diagnosed, Clock::time_point start) {
  if (!diagnosed) comparison.setAside.push_back(tr("Causes were not searched for."));
  comparison.verdict = verdictOn(pair, comparison);
  comparison.seconds = std::chrono::duration<double>(Clock::now() - start).count();
}

/// Hands over the figures so far, seldom enough for that to take little of the run's time.
class PartialComparisons {
 public:
  PartialComparisons(const PreparedPair& pair, const OnPartialComparison& onPartial, Clock::time_point start)
      : pair_(pair), onPartial_(onPartial), start_(start), due_(start + kFirstWait) {}

  /// `last` is of all samples, and follows any earlier one at once.
  void offer(const std::function<Comparison()>& describe, bool last) {
    const Clock::time_point now = Clock::now();
    if (!onPartial_ || now < (last ? start_ + kFirstWait : due_)) return;
    Comparison comparison = describe();
    conclude(pair_, comparison, false, start_);
    if (!last) {
      comparison.inputsDescription = tr("{} of {}", comparison.samples.size(), comparison.inputsDescription);
    }
    // Later samples, or the search for causes, may still take that back.
    comparison.verdict.tone = std::max(comparison.verdict.tone, Verdict::Tone::Caution);
    onPartial_(std::make_shared<const Comparison>(std::move(comparison)));
    due_ = Clock::now() + std::max<Clock::duration>(kLeastPause, kPausePerDescription * (Clock::now() - now));
  }

 private:
  /// A run that is over by then would only flicker.
  static constexpr std::chrono::milliseconds kFirstWait{100};
  static constexpr std::chrono::seconds kLeastPause{1};
  static constexpr int kPausePerDescription = 20;

  const PreparedPair& pair_;
  const OnPartialComparison& onPartial_;
  Clock::time_point start_;
  Clock::time_point due_;
};

}  // namespace

std::shared_ptr<const Comparison> compareModels(const Sided<ModelPtr>& models, const Samples& samples,
                                                const CompareOptions& options, Progress& progress,
                                                const OnPartialComparison& onPartial) {
  const auto start = Clock::now();
  const Progress::Scope scope(progress);
  const Crew crew(options.threads);
  const TensorReportPtr tensors = reportTensors(models, options.imatrix, options.threads, progress);
  progress.begin(tr("Matching layers"));
  PreparedPair pair(models, samples, options, progress);
  pair.forgetGlimpses();
  // The weights of two such files are compared even where neither can run.
  if (!tensors || !models.reference->file->weightFile) requireSomethingMeasurable(pair);
  const WeightResults weights = compareWeights(pair, progress);
  const auto describe = [&](Measurements& measurements) {
    Comparison comparison = describeLayers(pair, measurements, weights, progress);
    comparison.tensors = tensors;
    return comparison;
  };
  PartialComparisons partials(pair, onPartial, start);
  const OnMeasured onMeasured = [&](const std::function<Measurements()>& soFar) {
    partials.offer(
        [&] {
          Measurements first = soFar();
          return describe(first);
        },
        false);
  };
  Measurements measurements = measure(pair, progress, onPartial ? onMeasured : OnMeasured());
  Comparison comparison = describe(measurements);
  comparison.verdict.answers = answersOf(pair, comparison);
  if (options.diagnoses) {
    partials.offer([&] { return comparison; }, true);
    diagnose(pair, measurements, comparison, progress);
  }
  conclude(pair, comparison, options.diagnoses, start);
  return std::make_shared<const Comparison>(std::move(comparison));
}

}  // namespace ql
