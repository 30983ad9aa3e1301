#include "core/repair/search/pricing.h"

#include <algorithm>

#include <cmath>
#include "core/repair/search/apply_fix.h"

namespace ql::repair {
namespace {

/// Held-out samples are still more like the fitted ones than new data is. So answers count as safely kept
/// only this far below their bound, and until then a dB is worth so many later ones.
constexpr double kSafeLossDb = -5;
constexpr double kWorthOfNeededDb = 12;
constexpr double kAmpleLossDb = -15;
constexpr double kWorthOfSpareDb = 0.1;
/// In dB for all multiplications becoming slow, or for the file doubling: a dB for each 4%. Past a small
/// share the price rises, since the model then stops being the one that its owner wanted.
constexpr double kPrice = 25;
constexpr double kSmallShare = 0.09;
constexpr double kSteepPrice = 120;
/// Past this share of multiplications out of their narrow type, or of growth, only large gains pay.
constexpr double kLargeShare = 0.22;
constexpr double kLargeGrowth = 0.17;
constexpr double kForbiddingPrice = 300;
/// A convolution with narrow operands is slow in some runtimes only.
constexpr double kUnfusedWeight = 0.25;
/// Even a change that costs nothing else makes the model harder to follow.
constexpr double kPriceOfChange = 0.05;
constexpr double kPriceOfFirstFloat = 5;
constexpr std::size_t kMostOffers = 128;

double above(double value, double bound) { return std::max(0.0, value - bound); }

std::optional<Fix> offerFor(const Site& site, const FloatGraph& graph, const Recipe& recipe,
                            const std::set<FixKind>& allowed) {
  std::vector<FixKind> kinds{FixKind::FloatNodes};
  if (site.subject == Site::Subject::Weights) {
    const WeightRecipe& weights =
        recipe.weights[graph.productAt(graph.graph().values[site.values[0]].producer)];
    // Seven bits are chosen on purpose, against saturation.
    if (weights.bits < 7) kinds.insert(kinds.begin(), FixKind::WiderWeights);
  } else if (site.subject == Site::Subject::Tensor) {
    kinds = {FixKind::FloatTensors};
    if (!graph.isTfLite() && recipe.style.hasStaticRanges() && recipe.tensors[site.values[0]].bits < 16)
      kinds.insert(recipe.style.bits < 16 ? kinds.end() : kinds.begin(), FixKind::WiderTensors);
  }
  const auto kind = std::ranges::find_if(kinds, [&](FixKind each) { return allowed.contains(each); });
  if (kind == kinds.end()) return std::nullopt;
  Fix fix{*kind};
  for (const ValueId id : site.values) fix.tensors.push_back(graph.graph().values[id].name);
  return fix;
}

struct Offer {
  std::size_t site;
  Fix fix;
  double removes = 1;  ///< The part of the site's loss.
};

std::optional<Offer> smallerBlocksFor(std::size_t index, const Site& site, const FloatGraph& graph,
                                      const Recipe& recipe) {
  if (site.subject != Site::Subject::Weights) return std::nullopt;
  const Value& result = graph.graph().values[site.values[0]];
  const WeightRecipe& weights = recipe.weights[graph.productAt(result.producer)];
  const std::int64_t smaller = smallerBlocksOf(weights);
  if (smaller == weights.blockSize) return std::nullopt;
  // A block's largest weight sets its step, and the square of that grows with the logarithm of its size.
  return Offer{
      index, {FixKind::SmallerBlocks, {result.name}}, 1 - std::log(smaller) / std::log(weights.blockSize)};
}

std::vector<Offer> offersFor(const std::vector<Site>& sites, const FloatGraph& graph, const Recipe& recipe,
                             const std::set<FixKind>& allowed) {
  std::vector<Offer> offers;
  for (std::size_t index = 0; index < std::min(sites.size(), kMostOffers); ++index) {
    if (sites[index].loss <= 0) continue;
    if (auto fix = offerFor(sites[index], graph, recipe, allowed)) offers.push_back({index, *std::move(fix)});
    if (auto blocks = smallerBlocksFor(index, sites[index], graph, recipe);
        blocks && allowed.contains(FixKind::SmallerBlocks))
      offers.push_back(*std::move(blocks));
  }
  return offers;
}

}  // namespace

double harmOf(double lossDb) {
  return kWorthOfSpareDb * lossDb + (1 - kWorthOfSpareDb) * above(lossDb, kAmpleLossDb) +
         (kWorthOfNeededDb - 1) * above(lossDb, kSafeLossDb);
}

double Prices::regretOf(double lossDb, const Cost& cost, std::int64_t bytes) const {
  const double widened = above(cost.widened, base.widened);
  const double slow = above(cost.widened + cost.unfused, base.widened + base.unfused);
  const double growth = above(static_cast<double>(bytes) / static_cast<double>(baseBytes), 1);
  const double slowBeyond =
      above(widened, kSmallShare) + kUnfusedWeight * (above(slow, kSmallShare) - above(widened, kSmallShare));
  const double price = kPrice * std::min(slow, kSmallShare) + kSteepPrice * slowBeyond +
                       kForbiddingPrice * above(widened, kLargeShare);
  // Whoever states a size is willing to spend it.
  const double ofBytes = mostBytes > 0 ? growth : kPrice * growth + kSteepPrice * above(growth, kLargeGrowth);
  return harmOf(lossDb) + price + ofBytes +
         (base.integersOnly && !cost.integersOnly ? kPriceOfFirstFloat : 0);
}

std::vector<Fix> buy(std::vector<Site>& sites, const FloatGraph& graph, Recipe recipe, const Trial& now,
                     const Prices& prices, const std::set<FixKind>& allowed) {
  // Losses add up only while they are small, so the trial says how large they are in all.
  double total = 0;
  for (const Site& site : sites) total += site.loss;
  if (total <= 0) return {};
  const double level = std::min(std::pow(10, now.lossDb() / 10) / total, 4.0);
  const double rest = std::max(0.0, std::min(std::pow(10, now.lossDb() / 10), 1.0) - level * total);
  const auto regretOf = [&](double left, const Recipe& changed) {
    const Cost cost = costOf(graph, changed);
    const std::int64_t bytes = now.bytes + cost.weightBytes - now.cost.weightBytes;
    const bool fits = prices.mostBytes == 0 || bytes <= std::max(prices.mostBytes, now.bytes);
    return fits ? prices.regretOf(decibelsOfLoss(rest + level * left), cost, bytes) : HUGE_VAL;
  };

  std::vector<Offer> offers = offersFor(sites, graph, recipe, allowed);
  std::vector<double> losses(sites.size());
  std::ranges::transform(sites, losses.begin(), &Site::loss);
  // A large loss hides the gain of the next, so all are taken in turn and the best point on the way counts.
  std::vector<Offer> taken;
  std::size_t bestCount = 0;
  double bestRegret = regretOf(total, recipe);
  while (!offers.empty()) {
    const double present = regretOf(total, recipe);
    std::pair<double, std::size_t> best{0, 0};
    for (std::size_t index = 0; index < offers.size(); ++index) {
      Recipe changed = recipe;
      apply(offers[index].fix, graph, changed);
      const double price = above(regretOf(total, changed), present) + kPriceOfChange;
      best = std::max(best, {losses[offers[index].site] * offers[index].removes / price, index});
    }
    if (best.first <= 0) break;
    const Offer& offer = taken.emplace_back(std::move(offers[best.second]));
    offers.erase(offers.begin() + static_cast<std::ptrdiff_t>(best.second));
    apply(offer.fix, graph, recipe);
    total = above(total, losses[offer.site] * offer.removes);
    losses[offer.site] *= 1 - offer.removes;
    const double regret = regretOf(total, recipe) + kPriceOfChange * static_cast<double>(taken.size());
    if (regret < bestRegret) std::tie(bestRegret, bestCount) = std::pair(regret, taken.size());
  }

  std::vector<Fix> bought;
  for (const Offer& offer : std::span(taken).first(bestCount)) {
    // Eight bits make smaller blocks needless.
    std::erase_if(bought, [&](const Fix& fix) {
      return fix.kind == FixKind::SmallerBlocks && fix.tensors == offer.fix.tensors;
    });
    bought.push_back(offer.fix);
    sites[offer.site].loss *= 1 - offer.removes;
    if (offer.removes == 1) sites[offer.site].values.clear();
  }
  std::erase_if(sites, [](const Site& site) { return site.values.empty(); });
  return bought;
}

}  // namespace ql::repair
