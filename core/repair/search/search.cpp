#include "core/repair/search/search.h"

#include <algorithm>

#include "core/repair/search/apply_fix.h"

namespace ql::repair {
namespace {

/// Fixes for the whole model, which cost next to nothing, and the dB that each must be worth to stay. The
/// file's own ranges may have seen the held-out samples, so new ones may lose a little against them. Two of
/// them add float nodes.
constexpr std::pair<FixKind, double> kCheapFixes[]{{FixKind::NewRanges, -0.5},  {FixKind::CutRanges, 0.1},
                                                   {FixKind::PerChannel, 0},    {FixKind::ProductsOnly, 1},
                                                   {FixKind::Balance, 0.75},    {FixKind::ErrorFeedback, 0},
                                                   {FixKind::BiasCorrection, 0}};
constexpr int kMostPurchases = 3;
/// Less is luck.
constexpr double kLeastGainDb = 0.25;

Fixes without(Fixes fixes, FixKind kind) {
  std::erase_if(fixes, [&](const Fix& fix) { return fix.kind == kind; });
  return fixes;
}

/// One fix of each kind, in their order.
Fixes together(Fixes fixes, const Fixes& more) {
  for (const Fix& fix : more) {
    auto place = std::ranges::lower_bound(fixes, fix.kind, {}, &Fix::kind);
    if (place == fixes.end() || place->kind != fix.kind) place = fixes.insert(place, {fix.kind});
    place->tensors.insert(place->tensors.end(), fix.tensors.begin(), fix.tensors.end());
  }
  return fixes;
}

class Search {
 public:
  Search(Workshop& workshop, std::set<FixKind> allowed, std::int64_t mostBytes,
         const std::function<bool()>& stopped)
      : workshop_(workshop), allowed_(std::move(allowed)), stopped_(stopped) {
    prices_ = {trial({}).cost, trial({}).bytes, mostBytes};
  }

  std::vector<Entry> run() {
    takeCheapFixes();
    dropHarmful();
    purchase();
    // Dropping one fix can leave another without a purpose.
    for (std::size_t before = fixes_.size() + 1; fixes_.size() < before;) {
      before = fixes_.size();
      dropWorthless();
    }
    return account();
  }

  std::vector<Entry> take(Fixes fixes) {
    fixes_ = std::move(fixes);
    return account();
  }

 private:
  const Trial& trial(const Fixes& fixes) {
    workshop_.bench().progress().begin(fixes.empty() ? tr("Trying the model as it is")
                                                     : tr("Trying {} repairs", fixes.size()));
    return workshop_.trial(fixes);
  }

  bool isWithinBounds(const Trial& next, const Trial& present) const {
    return next.refusedNodes <= present.refusedNodes &&
           (prices_.mostBytes == 0 || next.bytes <= std::max(prices_.mostBytes, present.bytes));
  }

  double regretOf(const Trial& tried) const {
    return prices_.regretOf(tried.lossDb(), tried.cost, tried.bytes);
  }

  /// On trust: in a model with several faults, mending one shows no gain.
  void takeCheapFixes() {
    Fixes all;
    Recipe recipe = workshop_.recipeWith({});
    for (const auto& [kind, leastGain] : kCheapFixes) {
      if (allowed_.contains(kind) && apply({kind}, workshop_.graph(), recipe)) all.push_back({kind});
    }
    if (isWithinBounds(trial(all), trial({}))) {
      fixes_ = all;
      return;
    }
    for (const Fix& fix : all) {
      const Fixes next = together(fixes_, {fix});
      if (!stopped_() && isWithinBounds(trial(next), trial(fixes_))) fixes_ = next;
    }
  }

  /// What harms must not decide what is bought. What only gains little may still be hidden by a larger loss.
  void dropHarmful() {
    for (const FixKind kind : {FixKind::Balance, FixKind::BiasCorrection})
      dropIf(kind,
             [&](const Trial& with, const Trial& lacking) { return lacking.lossDb() < with.lossDb() - 1; });
    // Or the purchases would find the first float operator paid for.
    if (prices_.base.integersOnly)
      dropIf(FixKind::ProductsOnly,
             [&](const Trial& with, const Trial& lacking) { return regretOf(lacking) <= regretOf(with); });
  }

  void dropWorthless() {
    for (const FixKind kind : {FixKind::SmallerBlocks, FixKind::WiderWeights, FixKind::WiderTensors,
                               FixKind::FloatTensors, FixKind::FloatNodes})
      dropIf(kind, [](const Trial& with, const Trial& lacking) {
        return lacking.lossDb() - with.lossDb() < kLeastGainDb;
      });
    for (const auto& [kind, leastGain] : kCheapFixes) {
      dropIf(kind, [&, least = leastGain](const Trial& with, const Trial& lacking) {
        return least > 0 ? regretOf(lacking) - regretOf(with) <= least
                         : lacking.lossDb() - with.lossDb() <= least;
      });
    }
  }

  void dropIf(FixKind kind, const std::function<bool(const Trial& with, const Trial& lacking)>& holds) {
    const Fixes fewer = without(fixes_, kind);
    if (stopped_() || fewer.size() == fixes_.size()) return;
    if (holds(trial(fixes_), trial(fewer)) && isWithinBounds(trial(fewer), trial(fixes_))) fixes_ = fewer;
  }

  void purchase() {
    if (stopped_() || allowed_.lower_bound(FixKind::WiderWeights) == allowed_.end()) return;
    std::vector<Site> sites = measureSites(workshop_, workshop_.recipeWith(fixes_), stopped_);
    for (int round = 0; round < kMostPurchases && !stopped_(); ++round) {
      std::vector<Site> left = sites;
      const Fixes bought =
          buy(left, workshop_.graph(), workshop_.recipeWith(fixes_), trial(fixes_), prices_, allowed_);
      if (bought.empty()) return;
      const Fixes next = together(fixes_, bought);
      if (!isWithinBounds(trial(next), trial(fixes_))) {
        // A target that has no float may still have 16 bits.
        if (allowed_.erase(FixKind::FloatTensors) + allowed_.erase(FixKind::FloatNodes) == 0) return;
      } else if (regretOf(trial(next)) < regretOf(trial(fixes_)) &&
                 trial(next).lossDb() < trial(fixes_).lossDb() - kLeastGainDb) {
        fixes_ = next;
        sites = std::move(left);
      } else {
        return;
      }
    }
  }

  std::vector<Entry> account() {
    const auto pointOf = [](const Trial& tried) {
      return Point{tried.judgement, tried.bytes, tried.cost.widened + tried.cost.unfused};
    };
    std::vector<Entry> entries{{.fix = {FixKind::Rebuild}, .reached = pointOf(trial({}))}};
    Fixes before;
    for (const Fix& fix : fixes_) {
      Entry& entry = entries.emplace_back(Entry{fix});
      before.push_back(fix);
      if (stopped_()) continue;
      entry.reached = pointOf(trial(before));
      const Trial& all = trial(fixes_);
      const Trial& others = trial(without(fixes_, fix.kind));
      entry.gainDb = others.lossDb() - all.lossDb();
      entry.extraBytes = all.bytes - others.bytes;
      entry.slowShare = pointOf(all).slowShare - pointOf(others).slowShare;
    }
    return entries;
  }

  Workshop& workshop_;
  std::set<FixKind> allowed_;
  const std::function<bool()>& stopped_;
  Prices prices_;
  Fixes fixes_;
};

}  // namespace

std::vector<Entry> searchFixes(Workshop& workshop, const std::set<FixKind>& allowed, std::int64_t mostBytes,
                               const std::function<bool()>& stopped) {
  return Search(workshop, allowed, mostBytes, stopped).run();
}

std::vector<Entry> accountFor(Workshop& workshop, Fixes fixes, const std::function<bool()>& stopped) {
  std::ranges::stable_sort(fixes, {}, &Fix::kind);
  return Search(workshop, {}, 0, stopped).take(std::move(fixes));
}

}  // namespace ql::repair
