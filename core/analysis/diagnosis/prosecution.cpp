#include "core/analysis/diagnosis/prosecution.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

/// On 32 samples, an irrelevant repair moves an output by up to 2.4 dB.
constexpr double kErrorGainDb = 3;
/// Weak evidence needs more. So does "unexplained", whose repair also takes away ordinary rounding.
constexpr double kWarningGainDb = 5;
/// Suspects are first tried on this part of the samples, which only decides who gets the full trial.
constexpr std::int64_t kScreeningDivisor = 5;
constexpr double kScreeningGainDb = 1;
constexpr std::size_t kMostFullTrials = 4;
/// Outputs of so many values give steady figures on fewer samples.
constexpr std::pair<std::int64_t, std::int64_t> kSamplesByOutputSize[]{
    {16384, 8}, {256, 16}, {0, kTrialSamples}};
constexpr std::size_t kMostStrongSuspects = 12;
constexpr std::size_t kMostWeakSuspects = 2;
constexpr int kMostCauses = 5;
/// In passes over the trials' samples. Past them no further cause is sought, once there is one.
constexpr double kPassesOfProsecution = 2.5;

struct Tried {
  const Suspect* suspect;
  Gain gain;
  bool harmed = false;    ///< The answers are not kept, so the task's own gain counts too.
  std::string condition;  ///< What else was changed for this trial.

  bool isLastResort() const { return suspect->finding.kind == FindingKind::Unexplained; }
  double decibels() const { return harmed ? std::max(gain.decibels, gain.taskDb) : gain.decibels; }
  bool helps() const {
    if (suspect->byShare) return gain.bringsAnswersBack() || gain.taskDb >= kErrorGainDb;
    return decibels() >= (suspect->strong && !isLastResort() ? kErrorGainDb : kWarningGainDb);
  }
  /// A blanket repair cures other faults too, so it must gain clearly more than one that names a single
  /// place.
  auto merit() const {
    return std::tuple(helps(), suspect->strong, !isLastResort(),
                      decibels() - (suspect->recurring ? kErrorGainDb : 0));
  }
};

class Prosecution {
 public:
  explicit Prosecution(const Examination& examination)
      : examination_(examination),
        trials_(examination.trials),
        samples_(samplesOfProof(trials_)),
        screening_(std::max<std::int64_t>(std::min<std::int64_t>(2, samples_), samples_ / kScreeningDivisor)),
        limit_(trials_.runsSpent() + trials_.runsWithin(kPassesOfProsecution)) {}

  Convictions run() {
    admit(false);
    tryInTurn();
    for (const Suspect* suspect : open_) {
      if (suspect->alwaysTold)
        result_.findings.emplace_back(findingOf(*suspect)).severity = Severity::Warning;
    }
    // Where no rule's fault accounts for the harm, the largest shares do.
    if (examination_.harmed() && (!result_.reached || result_.reached->answers() != Answers::Kept)) {
      admit(true);
      tryInTurn();
    }
    return std::move(result_);
  }

 private:
  static Finding findingOf(const Suspect& suspect) {
    Finding finding = suspect.finding;
    finding.fixes = suspect.fixes;
    return finding;
  }

  double weightOf(const Suspect& suspect) const {
    if (suspect.alwaysTold) return HUGE_VAL;
    double share = 0;
    for (const int layer : suspect.layers())
      share += std::fmax(examination_.comparison.layers[layer].share, 0);
    return share;
  }

  void admit(bool byShare) {
    std::vector<const Suspect*> sorted;
    for (const Suspect& suspect : examination_.suspects) {
      if (suspect.byShare == byShare && !explained_.contains(suspect.finding.layer))
        sorted.push_back(&suspect);
    }
    std::ranges::stable_sort(sorted, {}, [&](const Suspect* suspect) {
      return std::pair(
          -weightOf(*suspect),
          std::fmin(examination_.comparison.layers[suspect->finding.layer].own.rank(), HUGE_VAL));
    });
    open_.clear();
    std::size_t strong = 0;
    std::size_t weak = 0;
    for (const Suspect* suspect : sorted) {
      const bool guesswork = examination_.comparison.inputsGenerated && suspect->dependsOnData;
      if (suspect->strong || byShare ? ++strong <= kMostStrongSuspects
                                     : !guesswork && ++weak <= kMostWeakSuspects)
        open_.push_back(suspect);
    }
  }

  void tryInTurn() {
    for (int round = 0; round < kMostCauses && !open_.empty(); ++round) {
      if (round > 0 && trials_.runsSpent() > limit_) return;
      std::vector<Tried> tried = tryEachAlone();
      const bool anyStrong =
          std::ranges::any_of(tried, [](const Tried& each) { return each.helps() && each.suspect->strong; });
      if (convictByItself(tried) || (!anyStrong && convictTogether())) continue;
      const auto best = std::ranges::max_element(tried, {}, &Tried::merit);
      if (best == tried.end() || !best->helps()) return;
      if (!result_.repaired.empty()) best->condition = tr("That is with the other faults repaired.");
      convict(*best);
    }
  }

  std::vector<Score> score(const Patch& base, const std::vector<Patch>& variants, std::int64_t samples) {
    return trials_.run(tr("Trying {} repairs", variants.size()), base, variants, samples);
  }

  Tried triedOf(const Suspect* suspect, const Score& before, const Score& after) const {
    return {suspect, trials_.gain(before, after), examination_.harmed()};
  }

  Patch patchOf(const std::vector<const Suspect*>& suspects, const Suspect* except = nullptr) const {
    Patch patch = result_.repaired;
    for (const Suspect* suspect : suspects) {
      if (suspect != except) patch.add(examination_.patcher.patchFor(suspect->fixes));
    }
    return patch;
  }

  std::vector<Tried> tryOn(const std::vector<const Suspect*>& suspects, std::int64_t samples) {
    std::vector<Patch> variants;
    variants.reserve(suspects.size());
    for (const Suspect* suspect : suspects) variants.push_back(patchOf({suspect}));
    std::vector<Tried> tried;
    if (variants.empty()) return tried;
    const std::vector<Score> scores = score(result_.repaired, variants, samples);
    for (std::size_t index = 0; index < suspects.size(); ++index)
      tried.push_back(triedOf(suspects[index], scores[0], scores[index + 1]));
    return tried;
  }

  std::vector<Tried> tryEachAlone() {
    if (open_.size() == 1 && open_[0]->strong) return tryOn(open_, samples_);
    std::vector<Tried> screened = tryOn(open_, screening_);
    std::ranges::stable_sort(screened, std::greater(), &Tried::merit);
    // A small model can afford to doubt its first few samples.
    const std::size_t most =
        trials_.runsSpent() + static_cast<double>(kMostFullTrials * samples_) < limit_ ? kMostFullTrials : 1;
    std::vector<const Suspect*> promising;
    for (const Tried& each : screened) {
      const bool owed = each.suspect->strong && !each.isLastResort() && promising.size() < most / 2;
      const bool promises = each.decibels() >=
                            (each.suspect->strong || each.suspect->byShare ? kScreeningGainDb : kErrorGainDb);
      if (each.suspect->alwaysTold || owed || (promises && promising.size() < most))
        promising.push_back(each.suspect);
    }
    return tryOn(promising, samples_);
  }

  /// In a model with many other losses, curing a fault gains little. It still stands convicted if its
  /// roundings alone lose the answers.
  bool convictByItself(const std::vector<Tried>& tried) {
    const auto found =
        std::ranges::find_if(tried, [](const Tried& each) { return !each.suspect->roundings.empty(); });
    if (found == tried.end() || !examination_.harmed()) return false;
    if (found->helps()) {
      convict(*found);
      return true;
    }
    const RoundingSites& sites = examination_.sites;
    const std::vector<Score> scores =
        score(sites.withoutAny(), {sites.withOnly(found->suspect->roundings)}, screening_);
    if (scores[1].judgement.answers() != Answers::Lost || scores[0].judgement.answers() != Answers::Kept)
      return false;
    Tried alone = *found;
    alone.condition =
        tr("Other roundings hide the gain: these alone, in a model that is otherwise float, lose the answers "
           "and leave {}.",
           formatDecibels(scores[1].worstDb()));
    convict(alone);
    return true;
  }

  /// Two bad faults can hide each other. Each is then judged by what leaving it alone costs.
  bool convictTogether() {
    std::vector<const Suspect*> strong;
    std::ranges::copy_if(open_, std::back_inserter(strong),
                         [](const Suspect* suspect) { return suspect->strong; });
    if (strong.size() < 2) return false;
    const Patch all = patchOf(strong);
    const std::vector<Score> screened = score(result_.repaired, {all}, screening_);
    if (triedOf(strong[0], screened[0], screened[1]).decibels() < kErrorGainDb) return false;

    const auto bestWithout = [&](const std::vector<const Suspect*>& suspects, std::int64_t samples) {
      std::vector<Patch> variants;
      variants.reserve(suspects.size());
      for (const Suspect* suspect : suspects) variants.push_back(patchOf(strong, suspect));
      const std::vector<Score> scores = score(all, variants, samples);
      std::vector<Tried> tried;
      tried.reserve(suspects.size());
      for (std::size_t index = 0; index < suspects.size(); ++index)
        tried.push_back(triedOf(suspects[index], scores[index + 1], scores[0]));
      return *std::ranges::max_element(tried, {}, &Tried::merit);
    };
    const bool affordable = trials_.runsSpent() + static_cast<double>(strong.size() * samples_) < limit_;
    Tried best =
        bestWithout(affordable ? strong : std::vector{bestWithout(strong, screening_).suspect}, samples_);
    best.condition = tr("That is with other suspects repaired too.");
    if (best.helps()) convict(best);
    return best.helps();
  }

  Severity severityOf(const Tried& tried) const {
    if (examination_.comparison.inputsGenerated && tried.suspect->dependsOnData) return Severity::Note;
    const bool lost = examination_.comparison.verdict.answers == Answers::Lost;
    return tried.suspect->strong || (lost && tried.gain.bringsAnswersBack()) ? Severity::Error
                                                                             : Severity::Warning;
  }

  /// One cause is one finding: that of many layers takes the place of those of single ones.
  void absorbEarlier(Tried& tried) {
    const std::size_t absorbed = std::erase_if(result_.findings, [&](const Finding& finding) {
      return finding.kind == tried.suspect->finding.kind && tried.suspect->layers().contains(finding.layer);
    });
    if (absorbed == 0 || !result_.findings.empty()) return;
    const std::vector<Score> scores = score({}, {patchOf({tried.suspect})}, samples_);
    tried = triedOf(tried.suspect, scores[0], scores[1]);
    gainedDb_ = 0;
  }

  void convict(Tried tried) {
    const Suspect& suspect = *tried.suspect;
    if (suspect.recurring) absorbEarlier(tried);
    Finding finding = findingOf(suspect);
    finding.proof = proofOf(examination_, suspect.remedy, tried.gain, tried.helps());
    if (!tried.condition.empty()) finding.proof->sentence += ' ' + tried.condition;
    finding.severity = severityOf(tried);
    if (finding.severity == Severity::Note)
      finding.evidence += " " + tr("The inputs were generated, so this may not hold for real ones.");
    // A place that no rule suspected comes first only if it outweighs all that they did.
    const bool outweighs = suspect.byShare && tried.gain.taskDb > gainedDb_ && !provedAlone_;
    provedAlone_ = provedAlone_ || !suspect.roundings.empty();
    gainedDb_ += tried.gain.taskDb;
    result_.findings.insert(outweighs ? result_.findings.begin() : result_.findings.end(),
                            std::move(finding));
    result_.repaired.add(examination_.patcher.patchFor(suspect.fixes));
    result_.reached = tried.gain.after;
    explained_.insert(suspect.finding.layer);
    result_.explained.merge(suspect.layers());
    std::erase_if(open_, [&](const Suspect* other) {
      const bool explained = suspect.layers().contains(other->finding.layer);
      const bool partOfIt = suspect.recurring && other->sort() == suspect.sort();
      if (other->recurring) return partOfIt;
      return other == &suspect || partOfIt || (explained && other->dependsOnData && !other->byShare) ||
             wasSymptom(*other);
    });
  }

  /// A sound layer's own error is large too while it is fed values that its range was not made for.
  bool wasSymptom(const Suspect& suspect) {
    if (!suspect.ownBelowDb) return false;
    return trials_.run(tr("Looking for causes"), result_.repaired, {}, screening_, suspect.finding.layer)[0]
               .own.figures()
               .rank() > *suspect.ownBelowDb;
  }

  const Examination& examination_;
  Trials& trials_;
  std::int64_t samples_;
  std::int64_t screening_;
  double limit_;
  std::vector<const Suspect*> open_;
  std::set<int> explained_;
  double gainedDb_ = 0;
  bool provedAlone_ = false;
  Convictions result_;
};

std::string sentenceOnOutput(const Comparison& comparison, const std::string& remedy, const Gain& gain,
                             bool helps) {
  const std::string before = formatDecibels(gain.beforeDb);
  const std::string after = formatDecibels(gain.afterDb);
  if (!helps) return tr("{} changes little: from {} to {}.", remedy, before, after);
  if (!gain.ofOutput)
    return tr("{} lifts the last layer that can be judged from {} to {}.", remedy, before, after);
  std::string sentence =
      gain.ofSlice ? tr("{} lifts the output's worst channels from {} to {}.", remedy, before, after)
                   : tr("{} lifts the output from {} to {}.", remedy, before, after);
  if (gain.value == kNone || comparison.outputs.size() == 1) return sentence;
  return sentence + " " + tr("That output is “{}”.", comparison.models.reference->names.ofValue(gain.value));
}

}  // namespace

std::int64_t samplesOfProof(const Trials& trials) {
  const auto* row = std::ranges::find_if(
      kSamplesByOutputSize, [&](const auto& each) { return trials.smallestTarget() >= each.first; });
  // Few samples show an output's error, but not how many answers it costs.
  const auto affordable =
      static_cast<std::int64_t>(trials.runsWithin(1)) > 4 * kTrialSamples ? kTrialSamples : row->second;
  return std::min(affordable, trials.mostSamples());
}

std::string sentenceOnAnswers(const Gain& gain) {
  const std::string& figures = gain.after.tasks.front().sentence;
  if (gain.after.answers() == Answers::Lost)
    return tr("The answers stay lost, so this trial does not prove the cause: {}.", figures);
  if (gain.before.answers() == Answers::Kept) {
    return tr(
        "The trial's samples keep their answers without it too, so this does not show that they come back.");
  }
  return gain.after.answers() == Answers::Kept ? tr("The answers are then kept: {}.", figures)
                                               : tr("The answers are then degraded: {}.", figures);
}

Proof proofOf(const Examination& examination, const std::string& remedy, const Gain& gain, bool helps) {
  const std::int64_t samples = samplesOfProof(examination.trials);
  Proof proof{.beforeDb = gain.beforeDb,
              .afterDb = gain.afterDb,
              .samples = samples,
              .answers = gain.after.answers(),
              .sentence = sentenceOnOutput(examination.comparison, remedy, gain, helps)};
  if (examination.harmed() && proof.answers != Answers::Unknown)
    proof.sentence += ' ' + sentenceOnAnswers(gain);
  if (samples < examination.pair.sampleCount())
    proof.sentence += " " + tr("The trial ran on {} of the samples.", samples);
  return proof;
}

Convictions prosecute(const Examination& examination) { return Prosecution(examination).run(); }

}  // namespace ql
