#include <queue>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/id.h"
#include "core/formats/text/word_encoders.h"

namespace ql::text {
namespace {

class BytePairs {
 public:
  BytePairs(const std::vector<std::string>& vocabulary, BytePairOptions options)
      : options_(std::move(options)) {
    ids_.reserve(vocabulary.size());
    for (int id = 0; id < vocabulary.size(); ++id) ids_[vocabulary[id]] = id;
    if (options_.unknown) unknown_ = idOf(*options_.unknown);
    merges_.reserve(options_.merges.size());
    int rank = 0;
    for (const auto& [left, right] : std::exchange(options_.merges, {})) {
      const int made = idOf(left + right.substr(std::min(options_.continuingPrefix.size(), right.size())));
      // A vocabulary that was cut down may keep the merges of the tokens that it lost.
      if (made != kNone && idOf(left) != kNone && idOf(right) != kNone)
        merges_.try_emplace(keyOf(idOf(left), idOf(right)), rank++, made);
    }
  }

  void encode(const std::string& word, Ints& tokens) const {
    if (const int whole = options_.prefersWholeWords ? idOf(word) : kNone; whole != kNone)
      return tokens.push_back(whole);
    std::vector<int> symbols = charactersOf(word);
    mergeAll(symbols);
    std::ranges::copy_if(symbols, std::back_inserter(tokens), [](int id) { return id != kNone; });
  }

 private:
  struct Merge {
    int rank;
    int made;
  };

  static std::uint64_t keyOf(int left, int right) {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 32 | static_cast<std::uint32_t>(right);
  }
  int idOf(const std::string& piece) const {
    const auto found = ids_.find(piece);
    return found == ids_.end() ? kNone : found->second;
  }

  bool addBytes(const std::string& character, std::vector<int>& symbols) const {
    std::vector<int> bytes;
    for (const char byte : character)
      bytes.push_back(idOf(fmt::format("<0x{:02X}>", static_cast<std::uint8_t>(byte))));
    if (std::ranges::count(bytes, kNone) > 0) return false;
    symbols.insert(symbols.end(), bytes.begin(), bytes.end());
    return true;
  }

  std::vector<int> charactersOf(const std::string& word) const {
    std::vector<int> symbols;
    bool afterUnknown = false;
    for (std::size_t start = 0, end = 1; start < word.size(); start = end++) {
      while (end < word.size() && (word[end] & 0xC0) == 0x80) ++end;
      const std::string character = (start > 0 ? options_.continuingPrefix : "") +
                                    word.substr(start, end - start) +
                                    (end == word.size() ? options_.endingSuffix : "");
      const int id = idOf(character);
      if (id != kNone) symbols.push_back(id);
      const bool known = id != kNone || (options_.fallsBackToBytes && addBytes(character, symbols));
      if (!known && unknown_ != kNone && !(afterUnknown && options_.fusesUnknown))
        symbols.push_back(unknown_);
      afterUnknown = !known;
    }
    return symbols;
  }

  /// What is merged into its left neighbour becomes kNone. A word may be the whole text, hence the queue.
  void mergeAll(std::vector<int>& symbols) const {
    const int count = static_cast<int>(symbols.size());
    std::vector<int> next(count);
    std::vector<int> previous(count);
    const auto mergeAt = [&](int left) -> const Merge* {
      if (left < 0 || next[left] >= count) return nullptr;
      const auto found = merges_.find(keyOf(symbols[left], symbols[next[left]]));
      return found == merges_.end() ? nullptr : &found->second;
    };
    std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> byRank;
    const auto offer = [&](int left) {
      if (const Merge* merge = mergeAt(left)) byRank.emplace(merge->rank, left);
    };
    for (int place = 0; place < count; ++place) {
      next[place] = place + 1;
      previous[place] = place - 1;
      offer(place);
    }
    while (!byRank.empty()) {
      const auto [rank, left] = byRank.top();
      byRank.pop();
      const Merge* merge = mergeAt(left);
      if (merge == nullptr || merge->rank != rank) continue;
      symbols[left] = merge->made;
      symbols[next[left]] = kNone;
      next[left] = next[next[left]];
      if (next[left] < count) previous[next[left]] = left;
      offer(previous[left]);
      offer(left);
    }
  }

  BytePairOptions options_;
  std::unordered_map<std::string, int> ids_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  int unknown_ = kNone;
};

}  // namespace

WordEncoder bytePairEncoder(const std::vector<std::string>& vocabulary, BytePairOptions options) {
  return [pairs = std::make_shared<const BytePairs>(vocabulary, std::move(options))](
             const std::string& word, Ints& tokens) { pairs->encode(word, tokens); };
}

std::pair<std::string, std::string> mergeSpelledBy(const std::string& line) {
  const std::size_t space = line.find(' ', 1);
  require(space != std::string::npos, "the merge '{}' does not have two parts", line);
  return {line.substr(0, space), line.substr(space + 1)};
}

}  // namespace ql::text
