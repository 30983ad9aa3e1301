#include "core/analysis/pair/verdict.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

/// The error is then half as large as the output itself, which no bit width makes sound.
constexpr double kLostOutputDb = 6;

/// Only outputs that are layers count: class numbers and indices have no ratio worth the name.
bool outputIsLost(const Comparison& comparison) {
  return std::ranges::any_of(comparison.outputs, [&](const OutputResult& output) {
    return output.layer != kNone && comparison.layers[output.layer].accumulated.rank() < kLostOutputDb;
  });
}

std::string outputSentence(const Comparison& comparison) {
  const OutputResult* worst = nullptr;
  for (const OutputResult& output : comparison.outputs) {
    if (output.error.outcome == Outcome::NotMeasured) continue;
    if (worst == nullptr || output.error.rank() < worst->error.rank()) worst = &output;
  }
  if (worst == nullptr) return tr("No output could be measured.");
  const std::string& name = comparison.models.reference->names.ofValue(worst->values.reference);
  const Outcome outcome = worst->error.outcome;
  if (outcome == Outcome::Exact) return tr("The measured outputs equal the reference's exactly.");
  if (outcome == Outcome::NonFinite) return tr("Output “{}” holds NaN or infinity.", name);
  if (outcome == Outcome::ZeroReference)
    return tr("Output “{}” is all zeros in the reference, but not in the quantized model.", name);
  if (std::isnan(worst->top1Agreement))
    return tr("Output “{}” has an SQNR of {}.", name, worst->error.text());
  return tr("Output “{}” has an SQNR of {}, and the top class agrees on {:.0f} of {} samples.", name,
            worst->error.text(), worst->top1Agreement * static_cast<double>(comparison.samples.size()),
            comparison.samples.size());
}

}  // namespace

Verdict verdictOn(const Comparison& comparison) {
  const auto firstOf = [&](Severity severity) {
    const auto found = std::ranges::find(comparison.findings, severity, &Finding::severity);
    return found == comparison.findings.end() ? nullptr : &*found;
  };
  const auto anyOutputIs = [&](Outcome outcome) {
    return std::ranges::any_of(comparison.outputs,
                               [&](const OutputResult& output) { return output.error.outcome == outcome; });
  };
  std::vector<std::string> details{outputSentence(comparison)};
  const auto unlike = std::ranges::find_if(comparison.findings, [](const Finding& finding) {
    return finding.kind == FindingKind::DifferentNetworks || finding.kind == FindingKind::SameFile;
  });
  Verdict verdict;
  if (const Finding* error = firstOf(Severity::Error)) {
    verdict = {.tone = Verdict::Tone::Faulty, .headline = error->title};
    if (error->proof) details.push_back(error->proof->sentence);
  } else if (unlike != comparison.findings.end()) {
    verdict.headline = unlike->title;
  } else if (anyOutputIs(Outcome::NotMeasured)) {
    verdict.headline = tr("Only part of the model could be measured, and no fault was found in that part.");
  } else if (comparison.inputsGenerated) {
    verdict.headline = tr("These figures come from generated inputs: add real ones for a verdict.");
  } else if (anyOutputIs(Outcome::NonFinite)) {
    verdict.headline = tr("An output holds NaN or infinity, and the cause was not found.");
  } else if (outputIsLost(comparison)) {
    verdict.headline = tr("An output is mostly error, but no single fault explains it.");
    details.push_back(tr("Sensitivity finds the layers to keep at higher precision."));
  } else if (const Finding* warning = firstOf(Severity::Warning)) {
    verdict.headline = tr("Sound as written, with a warning.");
    details.push_back(warning->title);
  } else {
    verdict = {.tone = Verdict::Tone::Sound,
               .headline = tr("Sound as written: no layer loses more than its bit width should.")};
  }
  if (const auto worst = worstLayers(comparison, 1);
      !worst.empty() && verdict.tone != Verdict::Tone::Faulty) {
    const LayerResult& layer = comparison.layers[worst[0]];
    details.push_back(
        tr("The largest own error is in “{}” ({}).", comparison.shortNameOf(layer), layer.own.text()));
  }
  verdict.detail = join(details, " ");
  return verdict;
}

}  // namespace ql
