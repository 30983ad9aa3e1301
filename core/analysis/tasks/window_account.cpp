#include "core/analysis/tasks/window_account.h"

#include <QStringDecoder>
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/text.h"
#include "core/formats/text/tokenizer.h"

namespace ql {
namespace {

/// Windows are kept token by token until they hold so many.
constexpr std::int64_t kTokensKept = 2048;
constexpr std::size_t kCandidates = 3;

/// A part of a character is told by its bytes.
std::string spelledAlone(const std::string& bytes) {
  if (QString::fromStdString(bytes).toStdString() == bytes) return bytes;
  std::string text;
  for (const char byte : bytes) text += fmt::format("<0x{:02X}>", static_cast<std::uint8_t>(byte));
  return text;
}

std::vector<TokenScore::Candidate> likeliestOf(const std::vector<float>& logs, const Tokenizer& tokenizer) {
  Ints best;
  for (std::int64_t token = 0; token < std::ssize(logs); ++token) {
    if (std::isnan(logs[token]) || (best.size() == kCandidates && logs[token] <= logs[best.back()])) continue;
    best.insert(std::ranges::find_if(best, [&](std::int64_t other) { return logs[token] > logs[other]; }),
                token);
    best.resize(std::min(best.size(), kCandidates));
  }
  std::vector<TokenScore::Candidate> candidates;
  candidates.reserve(best.size());
  for (const std::int64_t token : best)
    candidates.push_back({spelledAlone(tokenizer.bytesOf(token)), std::exp(logs[token])});
  return candidates;
}

}  // namespace

WindowAccount::WindowAccount(TextScores& scores, std::int64_t sample, const TextWindow& window)
    : scores_(scores), window_(window) {
  if (sample * window.context >= kTokensKept) return;
  tokens_ = &scores.windows[sample];
  // It holds back the bytes of a character until its last one comes.
  QStringDecoder decoder(QStringDecoder::Utf8);
  for (const std::int64_t token : window.tokens) {
    const QString text = decoder.decode(QByteArray::fromStdString(window.tokenizer->bytesOf(token)));
    tokens_->push_back({.id = token, .text = text.toStdString()});
  }
}

void WindowAccount::add(std::int64_t position, const ScoreComparison& compared) {
  const std::size_t index = std::bit_width(static_cast<std::uint64_t>(position));
  if (index >= scores_.bands.size()) scores_.bands.push_back({.first = position});
  PositionBand& band = scores_.bands[index];
  band.last = std::max(band.last, position);
  band.count += 1;
  band.agreed += compared.agrees() ? 1 : 0;
  band.kl += compared.kl;
  band.klSquares += compared.kl * compared.kl;
  if (tokens_ == nullptr) return;
  // A decoder guesses the next token, and an encoder the one in its place.
  TokenScore& token = tokens_->at(window_.firstScored > 0 ? position + 1 : position);
  token.kl = compared.kl;
  token.scored = position >= window_.firstScored;
  for (const Side side : kSides)
    token.candidates[side] = likeliestOf(compared.logs[side], *window_.tokenizer);
}

}  // namespace ql
