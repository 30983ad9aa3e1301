#include "core/analysis/tuning/what_if.h"

#include "core/analysis/fixes/advice.h"
#include "core/analysis/trials/patcher.h"
#include "core/analysis/trials/trials.h"
#include "core/base/crew.h"

namespace ql {
namespace {

void record(const Score& score, AlternativeResult& result) {
  if (score.targets.empty()) return;
  result.own = score.own.figures();
  result.errors = score.ownErrors;
  if (result.values.counts.empty()) result.values = score.values;
  result.outputDb = score.worstDb();
}

}  // namespace

std::shared_ptr<const WhatIf> tryAlternatives(const Comparison& comparison, const Samples& samples,
                                              const CompareOptions& options, int quantizer,
                                              const std::vector<Alternative>& alternatives,
                                              Progress& progress) {
  const Progress::Scope scope(progress);
  const Crew crew(options.threads);
  const WhatIfChoices choices = whatIfChoices(comparison, quantizer);
  require(choices.layer != kNone, "other schemes cannot be tried on this quantizer");
  progress.begin(tr("Collecting the values to be rounded"));
  const PreparedPair pair(comparison, samples, options, progress);

  Trials trials(pair, progress);
  const OpenModel& model = *comparison.models.quantized;
  const ValueId tensor = model.quantizers[quantizer].tensor;
  WhatIf result{.quantizer = quantizer,
                .tensor = tensor == kNone ? "" : model.graph().values[tensor].name,
                .name = nameOfQuantizer(comparison, quantizer),
                .layer = choices.layer,
                .samples = trials.mostSamples(),
                .present = {.alternative = choices.present, .label = choices.present.label()}};
  Patcher patcher(pair, comparison);
  const bool ofWeights = model.quantizers[quantizer].subject == Quantized::Weight;
  const SchemeTrial& schemes = patcher.schemesAt(choices.layer, ofWeights);
  result.present.range = schemes.rangeUnder(std::nullopt);
  result.present.values = schemes.weightsUnder(std::nullopt);
  std::vector<Patch> patches;
  for (const Alternative& alternative : alternatives) {
    AlternativeResult& tried =
        result.tried.emplace_back(AlternativeResult{.alternative = alternative,
                                                    .label = alternative.label(),
                                                    .range = schemes.rangeUnder(alternative),
                                                    .values = schemes.weightsUnder(alternative)});
    tried.fix = fixAt(comparison, ofWeights ? FixKind::WeightScheme : FixKind::TensorScheme, {choices.layer});
    tried.fix.scheme = alternative;
    if (!ofWeights) tried.fix.range = {tried.range.lowest, tried.range.highest};
    tried.advice = adviceOn({tried.fix}, comparison);
    patches.push_back(patcher.patchFor({tried.fix}));
  }

  const std::vector<Score> scores =
      trials.run(tr("Trying {} schemes", patches.size()), {}, patches, result.samples, choices.layer);
  if (!trials.failure().empty()) throw Error(trials.failure());
  record(scores[0], result.present);
  // A tenth of a decibel is within what other samples would change.
  double bestDb = result.present.own.rank() + 0.1;
  for (int index = 0; index < result.tried.size(); ++index) {
    AlternativeResult& tried = result.tried[index];
    record(scores[index + 1], tried);
    if (tried.alternative.bits <= choices.present.bits && tried.own.rank() > bestDb)
      std::tie(result.best, bestDb) = std::pair(index, tried.own.rank());
  }
  return std::make_shared<const WhatIf>(std::move(result));
}

}  // namespace ql
