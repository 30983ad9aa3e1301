#include "core/analysis/checkpoint/renames.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/checkpoint/name_edits.h"
#include "core/analysis/checkpoint/quantized_forms.h"
#include "core/analysis/checkpoint/variable_kinds.h"
#include "core/base/progress.h"

namespace ql {
namespace {

constexpr std::size_t kMostRenames = 8;
constexpr std::size_t kRulesTried = 12;
constexpr std::size_t kVoters = 2000;
constexpr std::size_t kVotersOnEdits = 200;
constexpr std::size_t kOwnersPerNumbers = 64;
constexpr std::size_t kEditsTried = 48;
constexpr std::size_t kLongestEditedName = 500;
constexpr std::size_t kOwnersPerEnding = 16;
constexpr std::size_t kScopesPerName = 32;

/// Where each part of a name starts.
std::vector<std::size_t> partsOf(std::string_view name) {
  std::vector<std::size_t> starts{0};
  // The end of an object's key is the same for all, and says nothing.
  name = name.substr(0, name.find("/.ATTRIBUTES/"));
  for (std::size_t index = 0; index + 1 < name.size() && starts.size() < kScopesPerName; ++index) {
    if (isScopeSeparator(name[index])) starts.push_back(index + 1);
  }
  return starts;
}

bool shapesFit(const VariableProblem& missing, const VariableProblem& unused) {
  return (!missing.wantedShape || !unused.storedShape || missing.wantedShape == unused.storedShape) &&
         !typesClash({.name = missing.name, .type = missing.wantedType}, {.type = unused.storedType}, false);
}

struct Trial {
  Rename rule;
  std::vector<std::pair<VariableProblem*, VariableProblem*>> pairs;  ///< Missing, then unused.
  std::int64_t shapesInFavour = 0;  ///< Pairs of one shape, less namesakes of another. Scalars prove nothing.
};

/// One round: the best rule for what no earlier rule has paired.
class RuleSearch {
 public:
  RuleSearch(std::vector<VariableProblem>& problems, const std::vector<Variable>* unusedByLog)
      : problems_(problems), unusedMayHaveLoaded_(unusedByLog != nullptr) {
    if (unusedByLog != nullptr) {
      for (const Variable& variable : *unusedByLog) unusedByLog_.insert(variable.name);
    }
    for (VariableProblem& each : problems) {
      if (!each.partner.empty()) continue;
      if (each.problem == Problem::Missing) missing_.push_back(&each);
      if (each.problem == Problem::Unused) unused_.emplace(each.name, &each);
    }
  }

  std::optional<Trial> best() const {
    std::optional<Trial> best;
    for (const Rename& rule : candidates()) {
      throwIfCancelled();
      Trial trial = apply(rule);
      if (isConvincing(trial) && (!best || trial.rule.total() > best->rule.total())) best = std::move(trial);
    }
    if (best && best->pairs.size() == std::min(missing_.size(), unused_.size())) return best;
    std::optional<Trial> edit = bestEdit();
    return edit && (!best || edit->rule.total() > best->rule.total()) ? edit : best;
  }

 private:
  /// Each missing name votes for the edits that lead to unused names with its numbers and its shape.
  std::vector<Rename> candidateEdits() const {
    std::map<std::pair<std::string, std::optional<Shape>>, std::vector<const VariableProblem*>> owners;
    const bool byShape =
        std::ranges::all_of(missing_, [](const auto* each) { return each->wantedShape.has_value(); });
    for (const VariableProblem& each : problems_) {
      if (missing_.empty() || each.problem != Problem::Unused || !each.partner.empty() ||
          each.name.size() > kLongestEditedName)
        continue;
      auto& alike = owners[{numbersIn(each.name), byShape ? each.storedShape : std::nullopt}];
      if (alike.size() < kOwnersPerNumbers) alike.push_back(&each);
    }
    std::map<NameEdit, std::int64_t> votes;
    for (std::size_t index = 0; index < missing_.size(); index += missing_.size() / kVotersOnEdits + 1) {
      throwIfCancelled();
      const VariableProblem& voter = *missing_[index];
      if (voter.name.size() > kLongestEditedName) continue;
      for (const VariableProblem* owner :
           owners[{numbersIn(voter.name), byShape ? voter.wantedShape : std::nullopt}]) {
        for (const NameEdit& edit : editsBetween(voter.name, owner->name)) ++votes[edit];
      }
    }
    std::vector<Rename> rules;
    rules.reserve(votes.size());
    for (const auto& [edit, count] : votes)
      rules.push_back({.from = edit.first, .to = edit.second, .recovers = count, .inside = true});
    // Of edits that do the same, the one with the most around it says best where.
    std::ranges::stable_sort(rules, std::greater(),
                             [](const Rename& rule) { return std::pair(rule.recovers, rule.from.size()); });
    rules.resize(std::min(rules.size(), kEditsTried));
    return rules;
  }

  /// Siblings of one shape, such as queries and keys, could be paired either way. Only a likeness of their
  /// names decides, and without one no edit is offered.
  std::optional<Trial> bestEdit() const {
    std::vector<Trial> trials;
    for (const Rename& rule : candidateEdits()) {
      throwIfCancelled();
      if (Trial trial = apply(rule); isConvincingEdit(trial)) trials.push_back(std::move(trial));
    }
    std::ranges::stable_sort(trials, std::greater(), [](const Trial& trial) { return trial.rule.total(); });
    const auto likeness = [](const auto& pair) {
      return std::ranges::mismatch(pair.first->name, pair.second->name).in1 - pair.first->name.begin();
    };
    for (const Trial& trial : trials) {
      const auto& pair = trial.pairs.front();
      const auto isRival = [&](const Trial& other) {
        return other.rule.total() >= trial.rule.total() &&
               std::ranges::any_of(other.pairs, [&](const auto& each) {
                 return (each.first == pair.first) != (each.second == pair.second) &&
                        likeness(each) >= likeness(pair);
               });
      };
      if (isRespelling({trial.rule.from, trial.rule.to}) || std::ranges::none_of(trials, isRival))
        return trial;
    }
    return std::nullopt;
  }

  bool isConvincingEdit(const Trial& trial) const {
    if (!mattersAtAll(trial)) return false;
    if (isRespelling({trial.rule.from, trial.rule.to})) return true;
    const auto isSurelyUnused = [&](const auto& pair) {
      return !unusedMayHaveLoaded_ || unusedByLog_.contains(pair.second->name);
    };
    // An edit can be so narrow that it passes over the weights which speak against it.
    return trial.shapesInFavour > 0 && isMoreThanChance(trial) &&
           std::ranges::all_of(trial.pairs, isSurelyUnused);
  }

  static bool mattersAtAll(const Trial& trial) {
    return trial.rule.recovers > 0 && std::ranges::any_of(trial.pairs, [](const auto& pair) {
             return pair.first->harm != Harm::Harmless;
           });
  }

  /// Without shapes, one layer's weight and bias would pair with any other's, as a new head's with the old.
  bool isMoreThanChance(const Trial& trial) const {
    constexpr std::size_t kOfOneLayer = 2;
    if (trial.rule.total() < 2 || trial.shapesInFavour < 0) return false;
    return trial.rule.shapesChecked || trial.pairs.size() > kOfOneLayer ||
           trial.pairs.size() == unused_.size();
  }

  /// Each missing name votes for the rules that lead to the unused names with which it shares the longest
  /// end.
  std::vector<Rename> candidates() const {
    std::unordered_map<std::string_view, std::vector<const VariableProblem*>> owners;
    std::vector<const VariableProblem*> voters;
    for (std::size_t index = 0; index < missing_.size(); index += missing_.size() / kVoters + 1) {
      const std::string_view name = voters.emplace_back(missing_[index])->name;
      for (const std::size_t start : partsOf(name)) owners[name.substr(start)];
    }
    for (const VariableProblem& each : problems_) {
      if (voters.empty() || each.problem != Problem::Unused || !each.partner.empty()) continue;
      for (const std::size_t start : partsOf(each.name)) {
        const auto found = owners.find(std::string_view(each.name).substr(start));
        if (found != owners.end() && found->second.size() < kOwnersPerEnding) found->second.push_back(&each);
      }
    }
    std::map<std::pair<std::string, std::string>, std::int64_t> votes;
    for (const VariableProblem* voter : voters) {
      for (const std::size_t start : partsOf(voter->name)) {
        const std::string_view ending = std::string_view(voter->name).substr(start);
        bool voted = false;
        for (const VariableProblem* owner : owners[ending]) {
          if (!shapesFit(*voter, *owner)) continue;
          ++votes[{voter->name.substr(0, start), owner->name.substr(0, owner->name.size() - ending.size())}];
          voted = true;
        }
        if (voted) break;
      }
    }
    std::vector<Rename> rules;
    rules.reserve(votes.size());
    for (const auto& [scopes, count] : votes) rules.push_back({scopes.first, scopes.second, count});
    std::ranges::stable_sort(rules, std::greater(), &Rename::recovers);
    rules.resize(std::min(rules.size(), kRulesTried));
    return rules;
  }

  Trial apply(const Rename& rule) const {
    Trial trial{.rule = {.from = rule.from, .to = rule.to, .shapesChecked = true, .inside = rule.inside}};
    std::unordered_set<const VariableProblem*> taken;
    const auto pairWith = [&](VariableProblem* missing, const std::string& name) {
      const auto found = unused_.find(name);
      if (found == unused_.end()) return false;
      const bool fits = shapesFit(*missing, *found->second);
      if (missing->wantedShape != Shape{}) trial.shapesInFavour += fits ? 1 : -1;
      if (!fits || !taken.insert(found->second).second) return false;
      trial.pairs.emplace_back(missing, found->second);
      trial.rule.shapesChecked =
          trial.rule.shapesChecked && missing->wantedShape && found->second->storedShape;
      return true;
    };
    for (VariableProblem* missing : missing_) {
      if (rule.inside) {
        const bool holdsIt = missing->name.find(rule.from) != std::string::npos;
        if (holdsIt && pairWith(missing, edited(missing->name, {rule.from, rule.to}))) ++trial.rule.recovers;
        continue;
      }
      if (!missing->name.starts_with(rule.from)) continue;
      const std::string rest = missing->name.substr(rule.from.size());
      if (pairWith(missing, rule.to + rest)) {
        ++trial.rule.recovers;
        continue;
      }
      for (const std::size_t start : partsOf(rest)) {
        // Only where the name begins anew, so that the scope is truly repeated.
        const std::size_t firstPart = missing->name.find_first_of("/.") + 1;
        const std::size_t anew = std::max(rule.from.size(), firstPart);
        if (start == 0 || rest.compare(start, anew, missing->name, 0, anew) != 0) continue;
        if (pairWith(missing,
                     rule.to + rest.substr(0, start) + rule.to + rest.substr(start + rule.from.size()))) {
          ++trial.rule.recoversMidName;
          break;
        }
      }
    }
    return trial;
  }

  /// Any two layers have a "bias", so a swap of scopes can fit by chance where a mere prefix cannot.
  bool isConvincing(const Trial& trial) const {
    const Rename& rule = trial.rule;
    if (!mattersAtAll(trial)) return false;
    if (rule.from.ends_with(rule.to) || rule.to.ends_with(rule.from)) return true;
    if (!isMoreThanChance(trial)) return false;
    if (!unusedMayHaveLoaded_) return true;
    // The scope's neighbours in the checkpoint most likely went to their namesakes in the graph.
    const std::string topScope = rule.from.substr(0, rule.from.find_first_of("/.") + 1);
    const auto sharesScope = [&](const auto& entry) { return entry.first.starts_with(topScope); };
    return std::ranges::none_of(unused_, sharesScope) && 2 * trial.pairs.size() >= unused_.size();
  }

  const std::vector<VariableProblem>& problems_;
  bool unusedMayHaveLoaded_;
  std::unordered_set<std::string_view> unusedByLog_;
  std::vector<VariableProblem*> missing_;
  std::unordered_map<std::string_view, VariableProblem*> unused_;
};

}  // namespace

std::vector<Rename> inferRenames(std::vector<VariableProblem>& problems,
                                 const std::vector<Variable>* unusedByLog) {
  std::vector<Rename> renames;
  while (renames.size() < kMostRenames) {
    const std::optional<Trial> trial = RuleSearch(problems, unusedByLog).best();
    if (!trial) break;
    for (const auto& [missing, unused] : trial->pairs) {
      missing->partner = unused->name;
      unused->partner = missing->name;
    }
    renames.push_back(trial->rule);
  }
  return renames;
}

}  // namespace ql
