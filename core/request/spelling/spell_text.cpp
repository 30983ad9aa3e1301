#include "core/analysis/tasks/text_scores.h"
#include "core/base/limits.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

void spellToken(const Archive& io, TokenScore& token) {
  io["id"].whole(token.id);
  io["text"].text(token.text);
  io["kl"].number(token.kl);
  io["scored"].flag(token.scored);
  for (const Side side : kSides) {
    io[keyOf(side)].list(token.candidates[side], [](const Archive& item, TokenScore::Candidate& candidate) {
      item["text"].text(candidate.text);
      item["probability"].number(candidate.probability);
    });
  }
}

void spellBand(const Archive& io, PositionBand& band) {
  io["first"].whole(band.first);
  io["last"].whole(band.last);
  io["count"].whole(band.count, 1);
  io["same_top"].whole(band.agreed, 0, band.count);
  if (!io.stores()) return io["kl"].tell(band.kl / static_cast<double>(band.count));
  io["kl_sum"].number(band.kl);
  io["kl_squares"].number(band.klSquares);
}

}  // namespace

void spellTextScores(const Archive& io, std::shared_ptr<const TextScores>& shared) {
  if (!io.present(shared != nullptr)) return;
  TextScores scores = io.reading() ? TextScores() : *shared;
  io["positions"].list(scores.bands, spellBand);
  std::vector<std::pair<std::int64_t, std::vector<TokenScore>>> windows(scores.windows.begin(),
                                                                        scores.windows.end());
  io["windows"].list(windows, [](const Archive& item, auto& window) {
    item["sample"].whole(window.first, 0, limits::kSamples);
    item["tokens"].list(window.second, spellToken);
  });
  if (!io.reading()) return;
  scores.windows.insert(windows.begin(), windows.end());
  shared = std::make_shared<const TextScores>(std::move(scores));
}

}  // namespace ql
