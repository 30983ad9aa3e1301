#include "core/analysis/pair/compare.h"

#include <algorithm>
#include <chrono>

#include "core/analysis/diagnosis/diagnose.h"
#include "core/analysis/pair/describe_layers.h"
#include "core/analysis/pair/verdict.h"
#include "core/analysis/weights/tensor_report.h"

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

}  // namespace

std::shared_ptr<const Comparison> compareModels(const Sided<ModelPtr>& models, const Samples& samples,
                                                const CompareOptions& options, Progress& progress) {
  const auto start = std::chrono::steady_clock::now();
  const Progress::Scope scope(progress);
  const TensorReportPtr tensors = reportTensors(models, options.imatrix, options.threads, progress);
  progress.begin(tr("Matching layers"));
  PreparedPair pair(models, samples, options, progress);
  // The weights of two such files are compared even where neither can run.
  if (!tensors || !models.reference->file->weightFile) requireSomethingMeasurable(pair);
  Measurements measurements = measure(pair, progress);
  Comparison comparison = describeLayers(pair, measurements, progress);
  comparison.tensors = tensors;
  comparison.verdict.answers = answersOf(pair, comparison);
  if (options.diagnoses) diagnose(pair, measurements, comparison, progress);
  if (!options.diagnoses) comparison.setAside.push_back(tr("Causes were not searched for."));
  comparison.verdict = verdictOn(pair, comparison);
  comparison.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return std::make_shared<const Comparison>(std::move(comparison));
}

}  // namespace ql
