#include "core/analysis/trials/shares.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/trials/packed_settings.h"

namespace ql {
namespace {

/// In passes over the samples that trials run on.
constexpr double kPassesForShares = 3;
/// The versions that it takes to single out the few worst of some hundred roundings.
constexpr double kVersionsWanted = 40;
/// A group with less of the loss is left whole while any with more can be halved.
constexpr double kWorthHalving = 0.25;
constexpr std::size_t kHalvedAtOnce = 4;
constexpr std::int64_t kMostSamples = 16;
/// This far below the bound of kept answers, float32's own rounding is all there is.
constexpr double kNoLoss = 1e-8;

struct SiteGroup {
  std::vector<int> sites;
  double loss = 0;
};

/// What the rounding adds at its own place. It only guides the search, and divides what was not told apart.
double noiseOf(const RoundingSite& site, const Comparison& comparison) {
  constexpr double kUnknownDb = 45;
  double decibels = kUnknownDb;
  if (site.layer != kNone && site.subject != RoundingSite::Subject::Constant) {
    const LayerResult& layer = comparison.layers[site.layer];
    decibels =
        site.subject == RoundingSite::Subject::Weights ? layer.weights->error.rank() : layer.own.rank();
    // A language model's weights all have much the same error. What they are multiplied with tells them
    // apart.
    if (keepsWeightsPacked(comparison) && !std::isnan(layer.scoredOwnSqnrDb))
      decibels = layer.scoredOwnSqnrDb;
  }
  return std::pow(10, -std::clamp(std::isnan(decibels) ? kUnknownDb : decibels, 0.0, 80.0) / 10);
}

class ShareSearch {
 public:
  ShareSearch(const RoundingSites& sites, const Comparison& comparison, Trials& trials)
      : sites_(sites), trials_(trials) {
    for (const RoundingSite& site : sites.all()) noises_.push_back(noiseOf(site, comparison));
    firstGroups_ = keepsWeightsPacked(comparison)
                       ? sitesByKind(sites, comparison)
                       : std::vector<std::vector<int>>{sites.where(&RoundingSite::isStored)};
    firstGroups_.push_back(sites.where(std::not_fn(&RoundingSite::isStored)));
    const double runs = trials.runsWithin(kPassesForShares * careFor(comparison));
    limit_ = trials.runsSpent() + runs;
    const double versions = std::min(kVersionsWanted, 1.5 * static_cast<double>(noises_.size()) + 2);
    result_.samples = std::clamp<std::int64_t>(std::llround(runs / versions), 1,
                                               std::min(kMostSamples, trials.mostSamples()));
  }

  SiteLosses run() {
    std::vector<SiteGroup> fresh;
    fresh.reserve(firstGroups_.size());
    for (const std::vector<int>& sites : firstGroups_) fresh.push_back({sites});
    std::erase_if(fresh, [](const SiteGroup& group) { return group.sites.empty(); });
    do {
      if (!measure(fresh)) return {};
      std::ranges::move(fresh, std::back_inserter(groups_));
      fresh = halveTheWorst();
    } while (!fresh.empty());

    result_.losses.resize(noises_.size());
    result_.measuredAmong.resize(noises_.size());
    result_.total = result_.unrounded.loss() > kNoLoss ? result_.unrounded.loss() : 0;
    for (const SiteGroup& group : groups_) {
      const double noise = noiseIn(group.sites);
      result_.total += group.loss;
      for (const int site : group.sites) {
        result_.losses[site] = group.loss * noises_[site] / noise;
        result_.measuredAmong[site] = std::ssize(group.sites);
      }
    }
    return std::move(result_);
  }

 private:
  double noiseIn(const std::vector<int>& sites) const {
    return std::transform_reduce(sites.begin(), sites.end(), 0.0, std::plus(),
                                 [&](int site) { return noises_[site]; });
  }

  bool measure(std::vector<SiteGroup>& groups) {
    std::vector<Patch> variants;
    variants.reserve(groups.size());
    for (const SiteGroup& group : groups) variants.push_back(sites_.withOnly(group.sites));
    const std::vector<Score> scores =
        trials_.run(tr("Measuring each rounding's share"), sites_.withoutAny(), variants, result_.samples);
    if (std::ranges::any_of(
            scores, [](const Score& score) { return !score.ran() || std::isnan(score.judgement.loss()); }))
      return false;
    result_.unrounded = scores[0].judgement;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      const double loss = scores[index + 1].judgement.loss() - result_.unrounded.loss();
      groups[index].loss = loss > kNoLoss ? loss : 0;
    }
    return true;
  }

  std::vector<SiteGroup> halveTheWorst() {
    std::vector<SiteGroup> halves;
    const auto divisibleLoss = [](const SiteGroup& group) { return group.sites.size() > 1 ? group.loss : 0; };
    std::ranges::stable_sort(groups_, {}, divisibleLoss);
    const double most = groups_.empty() ? 0 : divisibleLoss(groups_.back());
    while (most > 0 && trials_.runsSpent() < limit_ && halves.size() < 2 * kHalvedAtOnce &&
           !groups_.empty() && divisibleLoss(groups_.back()) >= kWorthHalving * most) {
      const std::vector<int> sites = std::move(groups_.back().sites);
      groups_.pop_back();
      const auto middle = sites.begin() + middleOf(sites);
      halves.push_back({{sites.begin(), middle}});
      halves.push_back({{middle, sites.end()}});
    }
    return halves;
  }

  /// By count and by noise in equal parts, so that one noisy rounding is singled out sooner.
  std::ptrdiff_t middleOf(const std::vector<int>& sites) const {
    const double noise = noiseIn(sites);
    double passed = 0;
    std::ptrdiff_t middle = 0;
    for (; middle + 1 < std::ssize(sites); ++middle) {
      const double weight = noises_[sites[middle]] / noise + 1.0 / static_cast<double>(sites.size());
      if (middle > 0 && passed + weight / 2 > 1) break;
      passed += weight;
    }
    return middle;
  }

  const RoundingSites& sites_;
  Trials& trials_;
  std::vector<double> noises_;
  double limit_ = 0;
  std::vector<std::vector<int>> firstGroups_;
  std::vector<SiteGroup> groups_;
  SiteLosses result_;
};

}  // namespace

double careFor(const Comparison& comparison) {
  // A model that keeps its answers only needs its shares ranked. Where the loss is this far below the bound
  // of kept answers, nobody acts on any but the largest.
  constexpr double kHarmlessLoss = 0.03;
  const Answers answers = comparison.verdict.answers;
  if (isHarmed(answers)) return 1;
  return answers == Answers::Kept && comparison.judgement.loss() < kHarmlessLoss ? 1.0 / 12 : 1.0 / 3;
}

SiteLosses measureSiteLosses(const RoundingSites& sites, const Comparison& comparison, Trials& trials) {
  if (comparison.judgement.tasks.empty()) return {};
  return ShareSearch(sites, comparison, trials).run();
}

void describeShares(const RoundingSites& sites, const SiteLosses& losses, Comparison& comparison) {
  if (losses.samples == 0) return;
  Shares& shares = comparison.shares;
  shares.samples = losses.samples;
  shares.rest = losses.total > 0 ? std::min(1.0, losses.unrounded.loss() / losses.total) : 0;
  for (LayerResult& layer : comparison.layers) {
    if (layer.accumulated.outcome != Outcome::NotMeasured) layer.share = 0;
  }
  for (int index = 0; index < sites.all().size(); ++index) {
    const RoundingSite& site = sites[index];
    shares.roundings.push_back(
        {site.name, nameOf(site.subject), site.layer, losses.shareOf(index), losses.measuredAmong[index]});
    if (site.layer == kNone) continue;
    comparison.layers[site.layer].share += losses.shareOf(index);
    if (site.subject == RoundingSite::Subject::Weights)
      comparison.layers[site.layer].weightShare = losses.shareOf(index);
  }
  std::ranges::stable_sort(shares.roundings, std::greater(), &RoundingShare::share);
}

}  // namespace ql
