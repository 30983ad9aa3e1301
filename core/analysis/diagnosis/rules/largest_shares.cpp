// outliers and amplified: why the roundings that lose most do so, where no range or weight is at fault.

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"
#include "core/kernels/rounding/quantize.h"
#include "core/stats/error_sums.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// A rounding is looked at if it has this share of the loss, or loses this much of what kept answers allow.
constexpr double kLargeShare = 0.03;
constexpr double kLargeLoss = 0.5;
constexpr std::size_t kMostLookedAt = 48;
constexpr std::int64_t kSamplesLookedAt = 4;
/// A value is crushed when rounding moves it by this part of its size.
constexpr float kCrushed = 0.25;
/// Of values that are not zero. A bell curve in 8 bits has 5% crushed, and one with a long tail 15%.
constexpr double kManyCrushed = 0.25;
constexpr double kMostCrushed = 0.6;
/// The largest value over the median one. A bell curve has 7.
constexpr double kOutlierRatio = 40;
/// So many places at most can be said to stand out.
constexpr double kFewPlaces = 0.25;
constexpr std::size_t kAlwaysFew = 8;
/// One rounding with this much of the loss is its cause, whatever reads it.
constexpr double kMostOfTheLoss = 0.6;
/// A tensor that keeps this much is not coarse as a whole, and a channel that keeps less than the other is
/// gone.
constexpr double kFineTensorDb = 25;
constexpr double kLostChannelDb = 10;
/// Groups that are searched for what magnifies a rounding.
constexpr int kReach = 6;

/// What one rounding does to the values that it is given in a model that is otherwise float.
struct Crushing {
  double values = 0;
  double crushed = 0;
  double peak = 0;
  Histogram logSizes{.maxBins = 512};
  Histogram all;

  void add(const Tensor& exact, const Tensor& rounded) {
    const auto before = exact.values<float>();
    const auto after = rounded.values<float>();
    std::vector<float> logs;
    const std::size_t stride = 1 + before.size() / 16384 * 2;
    for (std::size_t index = 0; index < before.size(); ++index) {
      const float size = std::abs(before[index]);
      if (size == 0 || !std::isfinite(size)) continue;
      values += 1;
      crushed += std::abs(after[index] - before[index]) > kCrushed * size ? 1 : 0;
      peak = std::max<double>(peak, size);
      if (index % stride == 0) logs.push_back(std::log2(size));
    }
    logSizes.add(logs);
    all.add(before);
  }

  double share() const { return values == 0 ? 0 : crushed / values; }
  double median() const { return logSizes.counts.empty() ? kUndefined : std::exp2(logSizes.quantile(0.5)); }
  bool byOutliers() const { return share() >= kManyCrushed && peak >= kOutlierRatio * median(); }
};

std::map<int, Crushing> observeSites(Examination& examination, const std::vector<int>& chosen) {
  const Plan& plan = examination.pair.plan(Side::Quantized);
  std::map<int, Crushing> seen;
  Slots wanted;
  for (const int index : chosen) {
    const RoundingSite& site = examination.sites[index];
    if (site.step == kNone || !rounds(plan.step(site.step).meaning.role) ||
        site.subject == RoundingSite::Subject::Half)
      continue;
    seen[index];
    std::ranges::copy_if(plan.step(site.step).inputs, std::back_inserter(wanted),
                         [](SlotId slot) { return slot != kNone; });
  }
  if (seen.empty()) return seen;
  const std::int64_t samples =
      std::max(std::min(kSamplesLookedAt, examination.trials.mostSamples()), examination.losses.samples);
  examination.trials.observe(
      examination.sites.withoutAny(), wanted, samples, [&](const std::map<SlotId, Tensor>& held) {
        for (auto& [index, crushing] : seen) {
          const RoundingSite& site = examination.sites[index];
          const Step& step = plan.step(site.step);
          const auto operand = [&](int input) {
            return step.inputs[input] == kNone ? Tensor() : held.at(step.inputs[input]);
          };
          // What an absorbed Relu cuts off is not crushed.
          const Tensor exact = site.removal.steps.at(site.step)->rounding->apply(operand(0));
          crushing.add(exact, fakeQuantize(exact, {step.meaning.grid, operand(1), operand(2)}));
        }
      });
  return seen;
}

/// What makes a small error large after a layer, in words that end "is magnified by ..."; or nothing.
std::string magnifierOf(const Examination& examination, int layer) {
  static const std::map<std::string, const char*> kMagnifiers{
      {"Log", trLater("a Log, to which small values matter most")},
      {"Softmax", trLater("a Softmax")},
      {"LogSoftmax", trLater("a Softmax")},
      {"Exp", trLater("an Exp")},
      {"Sin", trLater("a Sin or Cos, for which it is an angle")},
      {"Cos", trLater("a Sin or Cos, for which it is an angle")},
      {"Floor", trLater("a Floor, which turns it into another whole number")},
      {"Div", trLater("a division")},
      {"Reciprocal", trLater("a division")},
      {"Sqrt", trLater("a norm")},
      {"Rsqrt", trLater("a norm")}};
  const std::vector<Group>& groups = examination.pair.anatomy(Side::Reference).groups();
  const int own = examination.layer(layer).pair.groups.reference;
  for (int group = own, steps = 0;
       steps < kReach && groups[group].kind != "Conv" && groups[group].kind != "MatMul"; ++steps) {
    if (groups[group].kind.starts_with("Arg") || (groups[group].kind == "TopK" && groups[group].port == 1))
      return tr("its use as an index, which must stay a whole number");
    if (groups[group].inputs.empty()) break;
    group = groups[group].inputs[0];
  }
  bool reachesProduct = false;
  std::set<int> reached{own};
  for (int steps = 0; steps < kReach; ++steps) {
    std::set<int> next;
    for (const int group : reached)
      next.insert(groups[group].consumers.begin(), groups[group].consumers.end());
    for (const int group : next) {
      const std::string& kind = groups[group].kind;
      if (kMagnifiers.contains(kind) &&
          examination.comparison.judgement.tasks.front().kind != TaskKind::Boxes)
        return tr(kMagnifiers.at(kind));
      if (kind.find("Norm") != std::string::npos) return tr("a norm");
    }
    reachesProduct = std::erase_if(next,
                                   [&](int group) {
                                     return groups[group].kind == "Conv" || groups[group].kind == "MatMul";
                                   }) > 0 ||
                     reachesProduct;
    reached = std::move(next);
  }
  if (!reachesProduct && examination.comparison.judgement.tasks.front().kind == TaskKind::Boxes)
    return tr("the boxes, which are small against the range of their coordinates");
  return {};
}

Suspect suspectOf(const Examination& examination, const std::vector<int>& chosen) {
  const std::vector<int> all = examination.sites.withTied(chosen);
  Suspect suspect{.strong = false,
                  .byShare = true,
                  .fixes = examination.patcher.fixesRemoving(all),
                  .remedy = all.size() == 1 ? tr("Leaving this in float")
                                            : tr("Leaving these {} places in float", all.size())};
  for (const int index : all) suspect.explains.insert(examination.sites[index].layer);
  return suspect;
}

std::string shareSentence(const Examination& examination, const std::vector<int>& chosen) {
  double share = 0;
  for (const int index : chosen) share += examination.losses.shareOf(index);
  std::string first =
      tr("This rounding causes {} of the loss.", formatShare(examination.losses.shareOf(chosen.front())));
  if (chosen.size() == 1) return first;
  return first + ' ' +
         tr("With others of its kind, {} in all, it is {}; the next is “{}”.", chosen.size(),
            formatShare(share), examination.sites[chosen[1]].name);
}

void suspectOutliers(Examination& examination, const std::vector<int>& chosen, const Crushing& first) {
  const RoundingSite& site = examination.sites[chosen.front()];
  const bool atRunTime = site.subject == RoundingSite::Subject::RunTime;
  Suspect suspect = suspectOf(examination, chosen);
  suspect.strong = first.share() >= kMostCrushed && examination.comparison.verdict.answers == Answers::Lost;
  suspect.finding = examination.findingAt(
      site.layer, FindingKind::Outliers,
      atRunTime ? tr("A few large values set the scale that “{}” takes for its input at run time.",
                     examination.nameOf(site.layer))
                : tr("A few large values set the scale of “{}”, and the rest round to almost nothing.",
                     examination.nameOf(site.layer)),
      tr("The largest value, {:.4g}, is {:.0f} times the median one, and rounding moves {} of the values by "
         "a quarter of their size or more.",
         first.peak, first.peak / first.median(), formatShare(first.share())) +
          ' ' + shareSentence(examination, chosen),
      atRunTime
          ? tr("Leave this node in float, or move the outliers' size into the weights first, as SmoothQuant "
               "does.")
          : tr("Give this tensor 16 bits or leave it in float, or even out its channels before quantizing."));
  suspect.finding.picture = valuesAgainst(first.all, {-first.median(), first.median()},
                                          tr("The values before rounding, and the smaller half of them"));
  suspect.finding.picture->bandLabel = tr("the smaller half");
  examination.suspects.push_back(std::move(suspect));
}

void suspectAmplified(Examination& examination, const std::vector<int>& chosen,
                      const std::string& magnifier) {
  const RoundingSite& site = examination.sites[chosen.front()];
  Suspect suspect = suspectOf(examination, chosen);
  suspect.finding = examination.findingAt(
      site.layer, FindingKind::Amplified,
      tr("The rounding of “{}” is magnified by {}.", examination.nameOf(site.layer), magnifier),
      tr("The layer's own SQNR is {}, which does not show the harm.",
         examination.comparison.layers[site.layer].own.text()) +
          ' ' + shareSentence(examination, chosen),
      site.subject == RoundingSite::Subject::Half
          ? tr("Keep these nodes in float32.")
          : tr("Leave these nodes in float, or give their tensors 16 bits."));
  examination.suspects.push_back(std::move(suspect));
}

/// A faint channel does no harm until something depends on it, which only its share shows.
bool suspectLostChannels(Examination& examination, int index) {
  const RoundingSite& site = examination.sites[index];
  const LayerResult& layer = examination.comparison.layers[site.layer];
  const auto lost = std::ranges::count_if(layer.channelOwnSqnrDb,
                                          [](double decibels) { return decibels < kLostChannelDb; });
  if (lost == 0 || site.subject != RoundingSite::Subject::Activation) return false;
  Suspect suspect = suspectOf(examination, {index});
  suspect.finding = examination.findingAt(
      site.layer, FindingKind::MixedRanges,
      tr("One scale serves parts of very different size in “{}”, and the small ones are lost.",
         examination.nameOf(site.layer)),
      tr("The tensor keeps {}, but {} of its {} channels keep less than {}.", layer.own.text(), lost,
         layer.channelOwnSqnrDb.size(), formatDecibels(kLostChannelDb)) +
          ' ' + shareSentence(examination, {index}),
      tr("Even out the channels before quantizing, give this tensor more bits, or leave it in float."));
  suspect.finding.picture = Picture{.title = tr("Each channel's own SQNR"),
                                    .xLabel = tr("channel"),
                                    .yLabel = tr("SQNR (dB)"),
                                    .bars = layer.channelOwnSqnrDb};
  examination.suspects.push_back(std::move(suspect));
  return true;
}

}  // namespace

void examineLargestShares(Examination& examination) {
  const SiteLosses& losses = examination.losses;
  if (!examination.harmed() || losses.samples == 0) return;
  const RoundingSites& sites = examination.sites;
  std::vector<int> large = sites.where([&](const RoundingSite& site) {
    const auto index = static_cast<int>(&site - sites.all().data());
    return site.subject != RoundingSite::Subject::Weights && site.layer != kNone &&
           (losses.shareOf(index) >= kLargeShare || losses.losses[index] >= kLargeLoss);
  });
  std::ranges::stable_sort(large, std::greater(), [&](int index) { return losses.losses[index]; });
  large.resize(std::min(large.size(), kMostLookedAt));
  const std::map<int, Crushing> seen = observeSites(examination, large);

  std::vector<int> outliers;
  std::vector<int> magnified;
  std::string magnifier;
  for (const int index : large) {
    const std::string own = magnifierOf(examination, sites[index].layer);
    const bool crushed = seen.contains(index) && seen.at(index).byOutliers();
    if (crushed) outliers.push_back(index);
    if (own.empty()) continue;
    if (magnified.empty()) magnifier = own;
    magnified.push_back(index);
  }
  const bool few =
      large.size() <=
      std::max(kAlwaysFew, static_cast<std::size_t>(kFewPlaces * static_cast<double>(sites.all().size())));
  if (!outliers.empty()) suspectOutliers(examination, outliers, seen.at(outliers.front()));
  if (!magnified.empty() && few && magnified != outliers) suspectAmplified(examination, magnified, magnifier);
  if (large.empty()) return;
  const int first = large.front();
  if (std::ranges::count(outliers, first) + std::ranges::count(magnified, first) == 0 &&
      losses.shareOf(first) >= kMostOfTheLoss &&
      examination.comparison.layers[sites[first].layer].own.rank() >= kFineTensorDb &&
      !suspectLostChannels(examination, first))
    suspectAmplified(examination, {first}, tr("the layers after it"));
}

}  // namespace ql
