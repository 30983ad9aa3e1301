#include "core/analysis/diagnosis/diagnose.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/examination.h"
#include "core/analysis/trials/trials.h"

namespace ql {
namespace {

/// On 32 samples, an irrelevant repair moves an output by up to 2.4 dB.
constexpr double kErrorGainDb = 3;
/// Weak evidence needs more. So does "unexplained", whose repair also takes away ordinary rounding.
constexpr double kWarningGainDb = 5;
/// Suspects are first tried on a few samples, which only decides who gets the full trial.
constexpr std::int64_t kScreeningSamples = 6;
constexpr double kScreeningGainDb = 1;
/// An output of this many values gives steady figures on few samples.
constexpr std::int64_t kLargeOutput = 16384;
constexpr std::int64_t kSamplesOfLargeOutputs = 8;
constexpr std::size_t kMostStrongSuspects = 12;
constexpr std::size_t kMostWeakSuspects = 2;
constexpr int kMostCauses = 5;

struct Tried {
  const Suspect* suspect;
  Gain gain;

  bool isLastResort() const { return suspect->finding.kind == FindingKind::Unexplained; }
  bool helps() const {
    return gain.decibels >= (suspect->strong && !isLastResort() ? kErrorGainDb : kWarningGainDb);
  }
  /// A blanket repair cures other faults too, so it must gain clearly more than one that names a single
  /// place.
  auto merit() const {
    return std::tuple(helps(), suspect->strong, !isLastResort(),
                      gain.decibels - (suspect->recurring ? kErrorGainDb : 0));
  }
};

Proof proofOf(const Comparison& comparison, const Tried& tried, std::int64_t samples, bool withOthers) {
  const Gain& gain = tried.gain;
  const std::string before = formatDecibels(gain.beforeDb);
  const std::string after = formatDecibels(gain.afterDb);
  const std::string& remedy = tried.suspect->remedy;
  std::string sentence;
  if (!tried.helps()) {
    sentence = tr("{} changes little: from {} to {}.", remedy, before, after);
  } else if (!gain.ofOutput) {
    sentence = tr("{} lifts the last layer that can be judged from {} to {}.", remedy, before, after);
  } else {
    sentence = gain.ofSlice ? tr("{} lifts the output's worst slice from {} to {}.", remedy, before, after)
                            : tr("{} lifts the output from {} to {}.", remedy, before, after);
  }
  if (gain.ofOutput && gain.value != kNone && comparison.outputs.size() > 1)
    sentence += " " + tr("That output is “{}”.", comparison.models.reference->names.ofValue(gain.value));
  if (withOthers) sentence += " " + tr("That is with the other faults repaired.");
  return {.beforeDb = gain.beforeDb,
          .afterDb = gain.afterDb,
          .samples = samples,
          .sentence = std::move(sentence)};
}

/// Takes one cause at a time, and tries the remaining suspects with that one repaired: its symptoms
/// then gain nothing, and a fault that it had masked comes out.
class Prosecution {
 public:
  Prosecution(const Examination& examination, Progress& progress)
      : examination_(examination),
        progress_(progress),
        trials_(examination.pair, progress, examination.measurements.kept),
        samples_(trials_.smallestTarget() < kLargeOutput
                     ? trials_.mostSamples()
                     : std::min(kSamplesOfLargeOutputs, trials_.mostSamples())) {
    std::vector<const Suspect*> sorted;
    sorted.reserve(examination.suspects.size());
    for (const Suspect& suspect : examination.suspects) sorted.push_back(&suspect);
    const auto ownDb = [&](const Suspect* suspect) {
      return suspect->alwaysTold || suspect->explains.size() > 4
                 ? -1000
                 : examination.comparison.layers[suspect->finding.layer].own.rank();
    };
    std::ranges::stable_sort(sorted, {}, ownDb);
    std::size_t strong = 0;
    std::size_t weak = 0;
    for (const Suspect* suspect : sorted) {
      const bool guesswork = examination.comparison.inputsGenerated && suspect->dependsOnData;
      if (suspect->strong ? ++strong <= kMostStrongSuspects : !guesswork && ++weak <= kMostWeakSuspects)
        open_.push_back(suspect);
    }
  }

  std::vector<Finding> run() {
    for (int round = 0; round < kMostCauses && !open_.empty(); ++round) {
      std::vector<Tried> tried = tryEachAlone();
      if (std::ranges::none_of(tried,
                               [](const Tried& each) { return each.helps() && each.suspect->strong; }) &&
          convictTogether())
        continue;
      const auto best = std::ranges::max_element(tried, {}, &Tried::merit);
      if (best == tried.end() || !best->helps()) break;
      convict(*best, !repaired_.empty());
    }
    for (const Suspect* suspect : open_) {
      if (!suspect->alwaysTold) continue;
      Finding& finding = findings_.emplace_back(suspect->finding);
      finding.severity = Severity::Warning;
    }
    return std::move(findings_);
  }

 private:
  std::vector<Score> score(const Repair& base, const std::vector<Repair>& variants, std::int64_t samples) {
    progress_.begin(tr("Trying {} repairs", variants.size()), samples);
    return trials_.run(base, variants, samples);
  }

  Repair repairOf(const std::vector<const Suspect*>& suspects, const Suspect* except = nullptr) const {
    Repair repair = repaired_;
    for (const Suspect* suspect : suspects) {
      if (suspect != except) repair.add(suspect->repair);
    }
    return repair;
  }

  std::vector<Tried> tryOn(const std::vector<const Suspect*>& suspects, std::int64_t samples) {
    std::vector<Repair> variants;
    variants.reserve(suspects.size());
    for (const Suspect* suspect : suspects) variants.push_back(repairOf({suspect}));
    std::vector<Tried> tried;
    if (variants.empty()) return tried;
    const std::vector<Score> scores = score(repaired_, variants, samples);
    for (std::size_t index = 0; index < suspects.size(); ++index)
      tried.push_back({suspects[index], trials_.gain(scores[0], scores[index + 1])});
    return tried;
  }

  std::vector<Tried> tryEachAlone() {
    if (samples_ <= 2 * kScreeningSamples) return tryOn(open_, samples_);
    std::vector<Tried> screened = tryOn(open_, kScreeningSamples);
    std::ranges::sort(screened, std::greater(), &Tried::merit);
    std::vector<const Suspect*> promising;
    for (const Tried& each : screened) {
      // A fault may spare the first few samples, so the most suspicious get their full trial anyway.
      const bool owed =
          each.suspect->alwaysTold || (each.suspect->strong && !each.isLastResort() && promising.size() < 2);
      if (owed || (each.gain.decibels >= (each.suspect->strong ? kScreeningGainDb : kErrorGainDb) &&
                   promising.size() < 4))
        promising.push_back(each.suspect);
    }
    return tryOn(promising, samples_);
  }

  /// Two bad faults can hide each other. Each is then judged by what leaving it alone costs.
  bool convictTogether() {
    std::vector<const Suspect*> strong;
    std::ranges::copy_if(open_, std::back_inserter(strong),
                         [](const Suspect* suspect) { return suspect->strong; });
    if (strong.size() < 2) return false;
    const Repair all = repairOf(strong);
    const std::vector<Score> screened = score(repaired_, {all}, std::min(kScreeningSamples, samples_));
    if (trials_.gain(screened[0], screened[1]).decibels < kErrorGainDb) return false;
    std::vector<Repair> variants;
    variants.reserve(strong.size());
    for (const Suspect* suspect : strong) variants.push_back(repairOf(strong, suspect));
    const std::vector<Score> scores = score(all, variants, samples_);
    std::vector<Tried> tried;
    tried.reserve(strong.size());
    for (std::size_t index = 0; index < strong.size(); ++index)
      tried.push_back({strong[index], trials_.gain(scores[index + 1], scores[0])});
    const Tried& best = *std::ranges::max_element(tried, {}, &Tried::merit);
    if (best.helps()) convict(best, true);
    return best.helps();
  }

  void convict(const Tried& tried, bool withOthers) {
    const Suspect& suspect = *tried.suspect;
    Finding& finding = findings_.emplace_back(suspect.finding);
    finding.proof = proofOf(examination_.comparison, tried, samples_, withOthers);
    if (samples_ < examination_.pair.sampleCount()) {
      finding.proof->sentence += " " + tr("The trial ran on the first {} samples.", samples_);
    }
    finding.severity = suspect.strong ? Severity::Error : Severity::Warning;
    if (examination_.comparison.inputsGenerated && suspect.dependsOnData) {
      finding.severity = Severity::Note;
      finding.evidence += " " + tr("The inputs were generated, so this may not hold for real ones.");
    }
    repaired_.add(suspect.repair);
    std::erase_if(open_, [&](const Suspect* other) {
      const bool explained =
          other->finding.layer == finding.layer || suspect.explains.contains(other->finding.layer);
      const bool partOfIt = suspect.recurring && other->sort() == suspect.sort();
      if (other->recurring) return partOfIt;
      return other == &suspect || partOfIt || (explained && other->dependsOnData) || wasSymptom(*other);
    });
  }

  /// A sound layer's own error is large too while it is fed values that its range was not made for.
  bool wasSymptom(const Suspect& suspect) {
    if (!suspect.ownBelowDb) return false;
    const std::int64_t samples = std::min(kScreeningSamples, samples_);
    progress_.begin(tr("Looking for causes"), samples);
    return trials_.run(repaired_, {}, samples, suspect.finding.layer)[0].own.figures().rank() >
           *suspect.ownBelowDb;
  }

  const Examination& examination_;
  Progress& progress_;
  Trials trials_;
  std::int64_t samples_;
  std::vector<const Suspect*> open_;
  Repair repaired_;
  std::vector<Finding> findings_;
};

/// Those that the comparison has not judged better itself.
void addModelChecks(const Comparison& comparison, std::vector<Finding>& findings) {
  for (Finding finding : comparison.models.quantized->findings) {
    if (finding.kind == FindingKind::BiasScale || finding.kind == FindingKind::ChannelImbalance) continue;
    finding.layer = comparison.layerOfNode.quantized[finding.node];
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

}  // namespace

std::vector<Finding> diagnose(const PreparedPair& pair, const Measurements& measurements,
                              const Comparison& comparison, Progress& progress) {
  progress.begin(tr("Looking for causes"));
  Examination examination{pair, measurements, comparison, toolchainOf(*comparison.models.quantized),
                          findActivationRoundings(pair)};
  examinePair(examination);
  std::vector<Finding> findings;
  if (std::ranges::count(examination.remarks, FindingKind::DifferentNetworks, &Finding::kind) == 0) {
    // Those after examineRanges may replace one of its suspects with the deeper cause.
    for (const auto examine :
         {examineRanges, examineInputRange, examineMixedRanges, examineLostActivations, examineWeights,
          examineNonFinite, examineUnexplained, examineSaturatingProducts}) {
      examine(examination);
    }
    gatherRecurring(examination);
    findings = Prosecution(examination, progress).run();
  }
  std::ranges::move(examination.remarks, std::back_inserter(findings));
  addModelChecks(comparison, findings);
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

}  // namespace ql
