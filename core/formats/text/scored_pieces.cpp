// SentencePiece's two ways to cut a text. Its own library cannot be linked: Debian's build exports an older
// protobuf under the names of the one that reads ONNX, and aborts beside it.

#include <cmath>
#include <queue>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/id.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/formats/text/word_encoders.h"

namespace ql::text {
namespace {

/// Bounds the work for each character. No trainer makes longer pieces.
constexpr std::size_t kLongestScoredPiece = 512;
constexpr double kUnknownPenalty = 10;
constexpr double kLargestScore = 1e20;

std::size_t endOfCharacterAt(std::string_view text, std::size_t start) {
  std::size_t end = start + 1;
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
  return end;
}

class ScoredPieces {
 public:
  ScoredPieces(std::vector<std::string> vocabulary, SentencePieceOptions options)
      : vocabulary_(std::move(vocabulary)), options_(std::move(options)) {
    require(options_.scores.size() == vocabulary_.size() && options_.kinds.size() == vocabulary_.size(),
            "the tokens, their scores and their types differ in number");
    for (int id = 0; id < vocabulary_.size(); ++id) {
      const std::string& piece = vocabulary_[id];
      const PieceKind kind = options_.kinds[id];
      require(!std::isnan(options_.scores[id]), "the score of the token '{}' is not a number", piece);
      const double score = options_.scores[id] =
          std::clamp(options_.scores[id], -kLargestScore, kLargestScore);
      if (kind == PieceKind::Unknown && unknown_ == kNone) unknown_ = id;
      if (kind == PieceKind::Byte) bytes_.emplace(piece, id);
      if ((kind != PieceKind::Normal && kind != PieceKind::UserDefined) || piece.size() > kLongestScoredPiece)
        continue;
      ids_.emplace(piece, id);
      longest_ = std::max(longest_, piece.size());
      if (kind == PieceKind::UserDefined) longestUserDefined_ = std::max(longestUserDefined_, piece.size());
      if (kind == PieceKind::Normal) lowestScore_ = std::min(lowestScore_, score);
    }
  }

  void encode(const std::string& word, Ints& tokens) const {
    constexpr std::int64_t kWorkBytesPerByte = 256;
    requireMemory(std::ssize(word) * kWorkBytesPerByte);
    const std::string text = withSpacesMarked(word);
    bool afterUnknown = false;
    for (const std::string_view piece : options_.byPairs ? cutByPairs(text) : likeliestCut(text)) {
      const int id = idOf(piece);
      if (id != kNone) tokens.push_back(id);
      const bool known = id != kNone || addBytes(piece, tokens);
      require(known || unknown_ != kNone, "the vocabulary has no token for '{}'", piece);
      if (!known && !afterUnknown) tokens.push_back(unknown_);
      afterUnknown = !known;
    }
  }

 private:
  using Cut = std::vector<std::string_view>;

  int idOf(std::string_view piece) const {
    const auto found = piece.size() > longest_ ? ids_.end() : ids_.find(piece);
    return found == ids_.end() ? kNone : found->second;
  }
  bool isUserDefined(int id) const { return id != kNone && options_.kinds[id] == PieceKind::UserDefined; }

  bool addBytes(std::string_view piece, Ints& tokens) const {
    Ints spelled;
    for (const char byte : piece) {
      const auto found = bytes_.find(fmt::format("<0x{:02X}>", static_cast<std::uint8_t>(byte)));
      if (found == bytes_.end()) return false;
      spelled.push_back(found->second);
    }
    tokens.insert(tokens.end(), spelled.begin(), spelled.end());
    return true;
  }

  std::string withSpacesMarked(std::string word) const {
    if (options_.dropsExtraSpaces) {
      word.erase(std::ranges::unique(word, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
                 word.end());
      if (word.ends_with(' ')) word.pop_back();
      if (word.starts_with(' ')) word.erase(0, 1);
    }
    if (options_.addsLeadingSpace && !word.empty()) word.insert(0, " ");
    if (!options_.marksSpaces) return word;
    std::string marked;
    for (const char& byte : word) marked += byte == ' ' ? std::string_view("▁") : std::string_view(&byte, 1);
    return marked;
  }

  /// The cut whose scores have the largest sum.
  Cut likeliestCut(std::string_view text) const {
    std::vector<double> best(text.size() + 1, -HUGE_VAL);
    std::vector<std::size_t> from(text.size() + 1);
    best[0] = 0;
    for (std::size_t start = 0; start < text.size(); start = endOfCharacterAt(text, start)) {
      throwIfCancelled();
      const std::size_t next = endOfCharacterAt(text, start);
      for (std::size_t end = next; end <= text.size() && (end == next || end - start <= longest_);
           end = endOfCharacterAt(text, end)) {
        const int id = idOf(text.substr(start, end - start));
        if (id == kNone && end != next) continue;
        // Scores are log-probabilities, so nothing beats a user's own piece.
        const double known = id == kNone || isUserDefined(id) ? 0 : options_.scores[id];
        const double score = best[start] + (id == kNone ? lowestScore_ - kUnknownPenalty : known);
        if (score > best[end]) std::tie(best[end], from[end]) = std::pair(score, start);
      }
    }
    Cut cut;
    for (std::size_t end = text.size(); end > 0; end = from[end])
      cut.push_back(text.substr(from[end], end - from[end]));
    std::ranges::reverse(cut);
    return cut;
  }

  /// Single characters, and the user's own pieces.
  Cut firstSymbolsOf(std::string_view text) const {
    Cut symbols;
    for (; !text.empty(); text.remove_prefix(symbols.back().size())) {
      throwIfCancelled();
      std::size_t length = std::min(longestUserDefined_, text.size());
      while (length > 0 && !isUserDefined(idOf(text.substr(0, length)))) --length;
      symbols.push_back(text.substr(0, length > 0 ? length : endOfCharacterAt(text, 0)));
    }
    return symbols;
  }

  /// Joins the neighbours that make the piece with the best score, leftmost first, until none make one.
  Cut cutByPairs(std::string_view text) const {
    Cut symbols = firstSymbolsOf(text);
    const int count = static_cast<int>(symbols.size());
    std::vector<int> next(count);
    std::vector<int> previous(count);
    const auto joinedAt = [&](int left) -> int {
      if (left < 0 || next[left] >= count || symbols[left].empty()) return kNone;
      const std::string_view right = symbols[next[left]];
      if (isUserDefined(idOf(symbols[left])) || isUserDefined(idOf(right))) return kNone;
      return idOf({symbols[left].data(), symbols[left].size() + right.size()});
    };
    std::priority_queue<std::tuple<double, int, int>> offers;
    const auto offer = [&](int left) {
      if (const int id = joinedAt(left); id != kNone) offers.emplace(options_.scores[id], -left, id);
    };
    for (int place = 0; place < count; ++place) {
      next[place] = place + 1;
      previous[place] = place - 1;
      offer(place);
    }
    while (!offers.empty()) {
      throwIfCancelled();
      const auto [score, negated, id] = offers.top();
      offers.pop();
      const int left = -negated;
      if (joinedAt(left) != id) continue;
      symbols[left] = {symbols[left].data(), symbols[left].size() + symbols[next[left]].size()};
      symbols[next[left]] = {};
      next[left] = next[next[left]];
      if (next[left] < count) previous[next[left]] = left;
      offer(previous[left]);
      offer(left);
    }
    std::erase(symbols, std::string_view());
    return symbols;
  }

  std::vector<std::string> vocabulary_;
  SentencePieceOptions options_;
  std::unordered_map<std::string_view, int> ids_;  ///< Into the vocabulary, as are the next.
  std::unordered_map<std::string_view, int> bytes_;
  int unknown_ = kNone;
  std::size_t longest_ = 0;
  std::size_t longestUserDefined_ = 0;
  double lowestScore_ = 0;
};

}  // namespace

WordEncoder sentencePieceEncoder(const std::vector<std::string>& vocabulary,
                                 const SentencePieceOptions& options) {
  return [pieces = std::make_shared<const ScoredPieces>(vocabulary, options)](
             const std::string& word, Ints& tokens) { pieces->encode(word, tokens); };
}

}  // namespace ql::text
