#include "core/analysis/diagnosis/diagnose.h"

#include <algorithm>

#include "core/analysis/diagnosis/kinds.h"
#include "core/analysis/diagnosis/prosecution.h"
#include "core/analysis/diagnosis/rules/range_fit.h"
#include "core/analysis/diagnosis/rules/rules.h"
#include "core/analysis/fixes/advice.h"
#include "core/analysis/weights/tensor_report.h"

namespace ql {
namespace {

/// Drops each suspect whose layer one of an earlier kind covers, for weights and activations apart.
void applyPrecedence(std::vector<Suspect>& suspects) {
  std::map<std::pair<int, bool>, int> earliest;
  for (const Suspect& suspect : suspects) {
    const int precedence = precedenceOf(suspect.finding.kind);
    for (const int layer : suspect.covers) {
      int& known = earliest.try_emplace({layer, suspect.ofWeights}, precedence).first->second;
      known = std::min(known, precedence);
    }
  }
  std::erase_if(suspects, [&](const Suspect& suspect) {
    const auto found = earliest.find({suspect.finding.layer, suspect.ofWeights});
    return !suspect.byShare && found != earliest.end() && found->second < precedenceOf(suspect.finding.kind);
  });
}

/// Those that the comparison has not judged better itself.
void addModelChecks(Comparison& comparison) {
  std::vector<Finding>& findings = comparison.findings;
  for (Finding finding : comparison.models.quantized->findings) {
    if (finding.kind == FindingKind::BiasScale || finding.kind == FindingKind::ChannelImbalance ||
        finding.kind == FindingKind::NotQuantized)
      continue;
    finding.layer = finding.node == kNone ? kNone : comparison.layerOfNode.quantized[finding.node];
    if (finding.layer != kNone)
      finding.reference = comparison.nameOf(comparison.layers[finding.layer], Side::Reference);
    findings.push_back(std::move(finding));
  }
  for (Finding finding : comparison.models.reference->findings) {
    if (finding.kind != FindingKind::InitialRange ||
        std::ranges::count(findings, finding.title, &Finding::title) > 0)
      continue;
    finding.node = kNone;
    findings.push_back(std::move(finding));
  }
}

std::vector<Finding> findCauses(Examination& examination, Comparison& comparison, Progress& progress) {
  examination.losses = measureSiteLosses(examination.sites, comparison, examination.trials);
  describeShares(examination.sites, examination.losses, comparison);
  std::vector<Setting> settings;
  if (examination.losses.samples > 0)
    settings = settingsFor(examination.pair, comparison, examination.patcher);
  trySettings(settings, comparison, examination.patcher, examination.trials, {},
              samplesOfSettings(examination));
  for (const Setting& setting : settings) comparison.shares.settings.push_back(setting.result);

  examination.weights = gatherWeightEvidence(examination.pair, comparison, progress);
  examination.rangeFits = fitRanges(examination);
  for (const KindOfFinding& kind : kindsOfFinding()) {
    progress.begin(tr("Looking for causes"));
    if (kind.rule != nullptr) kind.rule(examination);
  }
  applyPrecedence(examination.suspects);
  gatherRecurring(examination);
  Convictions convictions = prosecute(examination);
  addSpread(examination, std::move(settings), convictions);
  return std::move(convictions.findings);
}

}  // namespace

void diagnose(const PreparedPair& pair, const Measurements& measurements, Comparison& comparison,
              Progress& progress) {
  progress.begin(tr("Looking for causes"));
  const auto noteFailure = [&](const std::string& why) {
    comparison.failures.push_back(tr("The search for causes is incomplete, as a step failed: {}.", why));
  };
  try {
    Trials trials(pair, progress, measurements.kept);
    Patcher patcher(pair, comparison, &measurements);
    const RoundingSites& sites = patcher.sites();
    Examination examination{pair, measurements, comparison, patcher, sites, sites.activations(), trials};
    examinePair(examination);
    if (std::ranges::count(examination.remarks, FindingKind::DifferentNetworks, &Finding::kind) == 0)
      comparison.findings = findCauses(examination, comparison, progress);
    std::ranges::move(examination.remarks, std::back_inserter(comparison.findings));
    if (!trials.failure().empty()) noteFailure(trials.failure());
  } catch (const Error& error) {
    noteFailure(error.what());
  }
  for (Finding& finding : comparison.findings) {
    // The other fixes of one fault only follow from the first. Those of a setting each need their option.
    Fixes advised = finding.fixes;
    std::erase_if(advised, [&](const Fix& fix) {
      const FixKind main = finding.fixes.front().kind;
      return finding.kind != FindingKind::Spread && fix.kind != main &&
             (main != FixKind::FloatTensors || fix.kind != FixKind::FloatNodes);
    });
    if (const std::string advice = adviceOn(advised, comparison); !advice.empty())
      finding.advice += ' ' + advice;
  }
  addModelChecks(comparison);
  if (comparison.tensors) {
    const std::vector<Finding> ofFiles = findingsOf(*comparison.tensors);
    comparison.findings.insert(comparison.findings.begin(), ofFiles.begin(), ofFiles.end());
  }
  const Severity least = comparison.verdict.answers == Answers::Lost ? Severity::Error : Severity::Warning;
  const bool told = std::ranges::any_of(comparison.findings,
                                        [&](const Finding& finding) { return finding.severity <= least; });
  if (!comparison.failures.empty() && !told && comparison.verdict.answers != Answers::Kept &&
      comparison.verdict.answers != Answers::Unknown) {
    comparison.findings.push_back(
        {.kind = FindingKind::Unexplained,
         .severity = least,
         .title = tr("The cause could not be searched for."),
         .advice = tr("If memory was short, raise --max-memory or use fewer --threads.")});
  }
  std::ranges::stable_sort(comparison.findings, {}, &Finding::severity);
}

}  // namespace ql
