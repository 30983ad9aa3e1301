#include "core/report/tables/language_tables.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/model/blocks.h"
#include "core/analysis/tasks/scores.h"
#include "core/base/text.h"

namespace ql {
namespace {

const TaskResult* tokensTaskOf(const Comparison& comparison) {
  const std::vector<TaskResult>& tasks = comparison.judgement.tasks;
  const auto found = std::ranges::find(tasks, TaskKind::Tokens, &TaskResult::kind);
  return found == tasks.end() ? nullptr : &*found;
}

std::string quotedToken(const std::string& text) {
  std::string shown;
  for (const char letter : text)
    shown += letter == '\n' ? "\\n" : (letter == '\t' ? "\\t" : std::string(1, letter));
  return "“" + shown + "”";
}

struct PlacedToken {
  std::int64_t window;
  std::int64_t position;
  const TokenScore* score;
};

/// The token with the few before it.
std::string inItsPlace(const PlacedToken& token) {
  constexpr std::int64_t kBefore = 4;
  std::string text;
  for (std::int64_t back = std::min(kBefore, token.position); back >= 0; --back)
    text += (token.score - back)->text;
  return quotedToken(text);
}

struct PlacedShare {
  BlockPlace place;
  const RoundingShare* rounding;
};

/// In the order of the layers. Empty unless they lie in several blocks of a language model.
std::vector<PlacedShare> placedShares(const Comparison& comparison) {
  std::vector<PlacedShare> shares;
  std::set<std::int64_t> blocks;
  if (tokensTaskOf(comparison) == nullptr) return shares;
  for (const RoundingShare& rounding : comparison.shares.roundings) {
    if (rounding.subject != "weights" || rounding.layer == kNone) continue;
    const LayerResult& layer = comparison.layers[rounding.layer];
    BlockPlace place = blockPlaceOf(comparison.nameOf(layer, Side::Reference));
    // Exporters number their weights, where files of weights name them.
    if (comparison.tensors && layer.weights) place = blockPlaceOf(layer.weights->names.quantized);
    if (place.block >= 0) blocks.insert(place.block);
    shares.push_back({std::move(place), &rounding});
  }
  if (blocks.size() < 2) return {};
  std::ranges::sort(shares, {}, [](const PlacedShare& share) { return share.rounding->layer; });
  return shares;
}

/// The shares of a kind, in one block or in all.
struct KindShare {
  std::string kind;
  double share = 0;
  std::int64_t layers = 0;
  const RoundingShare* largest = nullptr;

  void add(const RoundingShare& rounding) {
    share += rounding.share;
    ++layers;
    if (largest == nullptr || rounding.share > largest->share) largest = &rounding;
  }
};

KindShare& entryFor(std::vector<KindShare>& kinds, const std::string& kind) {
  const auto found = std::ranges::find(kinds, kind, &KindShare::kind);
  return found != kinds.end() ? *found : kinds.emplace_back(KindShare{kind});
}

Cell mapCell(const KindShare& entry, double largest) {
  const std::int64_t among = entry.largest->measuredAmong;
  Cell cell = Cell(entry.share)
                  .withHover(among == 1 ? tr("Measured alone.")
                                        : tr("Estimated from a trial of {} roundings together.", among));
  if (entry.share > 0) cell.bars = {{entry.share / largest, Tone::Warning}};
  return cell;
}

}  // namespace

TextScoresPtr textScoresOf(const Comparison& comparison) {
  const TaskResult* task = tokensTaskOf(comparison);
  return task == nullptr ? nullptr : task->text;
}

std::string describeCandidates(const std::vector<TokenScore::Candidate>& candidates) {
  std::vector<std::string> parts;
  parts.reserve(candidates.size());
  for (const auto& [text, probability] : candidates)
    parts.push_back(quotedToken(text) + ' ' + formatShare(probability));
  return join(parts, ", ");
}

Table tokenFigureTable(const Comparison& comparison) {
  struct Figure {
    std::string name;
    double value;
    double error = kUndefined;
    Unit unit = Unit::Number;
  };
  std::vector<Figure> figures;
  if (const TaskResult* task = tokensTaskOf(comparison)) {
    const double same = task->agreement;
    figures = {
        {tr("KL divergence"), task->figure("kl"), task->figure("kl_error")},
        {tr("KL, 99th percentile"), task->figure("kl_99")},
        {tr("Same top token"), same, std::sqrt(same * (1 - same) / (task->figure("count") - 1)), Unit::Share},
        {tr("Perplexity ratio"), task->figure("perplexity_ratio"), task->figure("perplexity_ratio_error")},
        {tr("Reference perplexity"), task->figure("reference_perplexity")}};
    std::erase_if(figures, [](const Figure& figure) { return std::isnan(figure.value); });
  }
  using F = const Figure&;
  auto table = tableOfOwn(tr("Tokens"), std::move(figures));
  table.add("figure", tr("Figure"), Unit::Name, Detail::Brief, [](F f) { return f.name; });
  table.add("value", tr("Value"), Unit::Number, Detail::Brief,
            [](F f) { return Cell(f.value).shownAs(textOf(f.value, f.unit)); });
  table.add("error", tr("Standard error"), Unit::Number, Detail::Brief,
            [](F f) { return Cell(f.error).shownAs(textOf(f.error, f.unit)); });
  return table;
}

Table tokenTable(const TextScoresPtr& scores) {
  using T = const PlacedToken&;
  std::vector<PlacedToken> tokens;
  for (const auto& [sample, window] : scores->windows) {
    for (const TokenScore& token : window) tokens.push_back({sample, &token - window.data(), &token});
  }
  auto table = tableOfOwn(tr("Tokens"), std::move(tokens), scores);
  table.add("window", tr("Window"), Unit::Count, Detail::Usual, [](T t) { return t.window; });
  table.add("position", tr("Position"), Unit::Count, Detail::Usual, [](T t) { return t.position; });
  table.add("token", tr("Text up to the token"), Unit::Text, Detail::Brief,
            [](T t) { return Cell(t.score->text).shownAs(inItsPlace(t)); });
  table.add("kl", tr("KL divergence"), Unit::Number, Detail::Brief, [](T t) { return t.score->kl; });
  table.data("id", [](T t) { return t.score->id; });
  table.data("scored", [](T t) { return t.score->scored; });
  for (const Side side : kSides) {
    table.add(keyOf(side), titleOf(side), Unit::Name, Detail::Brief,
              [side](T t) { return describeCandidates(t.score->candidates[side]); });
  }
  return table;
}

Table worstTokenTable(const TextScoresPtr& scores, std::size_t count) {
  std::vector<double> divergences;
  for (const auto& [sample, window] : scores->windows) {
    for (const TokenScore& token : window) divergences.push_back(token.scored ? token.kl : 0);
  }
  Table table = tokenTable(scores).where([&](int item) { return divergences[item] > 0; });
  std::ranges::stable_sort(table.items, std::greater(), [&](int item) { return divergences[item]; });
  table.items.resize(std::min(table.items.size(), count));
  return std::move(table).titled(
      tr("Worst scored tokens, of the text's first {}", formatCount(std::ssize(divergences))));
}

Table positionTable(const TextScoresPtr& scores) {
  using B = const PositionBand&;
  const auto countOf = [](B b) { return static_cast<double>(b.count); };
  TableOf table(tr("By position in the window"), scores->bands, scores);
  table.add("first", tr("From"), Unit::Count, Detail::Brief, [](B b) { return b.first; });
  table.add("last", tr("To"), Unit::Count, Detail::Brief, [](B b) { return b.last; });
  table.add("count", tr("Tokens"), Unit::Count, Detail::Brief, [](B b) { return b.count; });
  table.add("kl", tr("KL divergence"), Unit::Number, Detail::Brief, [=](B b) { return b.kl / countOf(b); });
  table.add("kl_error", tr("Standard error"), Unit::Number, Detail::Brief,
            [=](B b) { return standardError(b.kl, b.klSquares, countOf(b)); });
  table.add("agreement", tr("Same top token"), Unit::Share, Detail::Brief,
            [=](B b) { return static_cast<double>(b.agreed) / countOf(b); });
  return table;
}

Table kindShareTable(const ComparisonPtr& comparison) {
  using K = const KindShare&;
  std::vector<KindShare> kinds;
  for (const auto& [place, rounding] : placedShares(*comparison)) entryFor(kinds, place.kind).add(*rounding);
  std::ranges::stable_sort(kinds, std::greater(), &KindShare::share);
  auto table = tableOfOwn(tr("Shares of the loss by kind of tensor"), std::move(kinds), comparison);
  table.leadsToLayer([](K k) { return k.largest->layer; });
  table.add("kind", tr("Kind"), Unit::Name, Detail::Brief, [](K k) { return k.kind; });
  table.add("layers", tr("Layers"), Unit::Count, Detail::Brief, [](K k) { return k.layers; });
  table.add("share", tr("Share"), Unit::Loss, Detail::Brief, [](K k) { return k.share; });
  return table;
}

Table blockMapTable(const ComparisonPtr& comparison) {
  constexpr std::size_t kMostKinds = 16;
  using Block = std::pair<std::int64_t, std::vector<KindShare>>;
  std::map<std::int64_t, std::vector<KindShare>> blocks;
  std::vector<KindShare> kinds;
  double largest = 0;
  for (const auto& [place, rounding] : placedShares(*comparison)) {
    if (place.block < 0) continue;
    entryFor(kinds, place.kind);
    KindShare& entry = entryFor(blocks[place.block], place.kind);
    entry.add(*rounding);
    largest = std::max(largest, entry.share);
  }
  // Names that share so little do not come from repeated blocks.
  if (kinds.size() > kMostKinds) return {};
  auto table = tableOfOwn(tr("Shares of the loss by block"), std::vector<Block>(blocks.begin(), blocks.end()),
                          comparison);
  table.leadsToLayer(
      [](const Block& b) { return std::ranges::max(b.second, {}, &KindShare::share).largest->layer; });
  table.add("block", tr("Block"), Unit::Count, Detail::Brief, [](const Block& b) { return b.first; });
  for (const KindShare& column : kinds) {
    table.add(column.kind, column.kind, Unit::Share, Detail::Brief,
              [kind = column.kind, largest](const Block& b) {
                const auto entry = std::ranges::find(b.second, kind, &KindShare::kind);
                return entry == b.second.end() ? Cell() : mapCell(*entry, largest);
              });
  }
  return table;
}

std::string blockMapCaption() {
  return tr(
      "Tensors were tried in groups, and a group's loss is divided by each one's own noise. So a single "
      "cell is mostly an estimate. A longer text buys smaller groups.");
}

}  // namespace ql
