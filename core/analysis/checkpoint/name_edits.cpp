#include "core/analysis/checkpoint/name_edits.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <span>

namespace ql {
namespace {

using Tokens = std::vector<std::string>;

constexpr std::size_t kMostTokensChanged = 8;

enum class LetterKind : std::uint8_t { Letter, Digit, Sign };

LetterKind kindOfLetter(unsigned char letter) {
  if (std::isdigit(letter) != 0) return LetterKind::Digit;
  return std::isalpha(letter) != 0 || letter >= 0x80 ? LetterKind::Letter : LetterKind::Sign;
}

bool startsToken(const std::string& name, std::size_t at) {
  return at == 0 || at >= name.size() || kindOfLetter(name[at]) == LetterKind::Sign ||
         kindOfLetter(name[at]) != kindOfLetter(name[at - 1]);
}

/// Words, numbers and single signs.
Tokens tokensOf(const std::string& name) {
  Tokens tokens;
  for (std::size_t at = 0; at < name.size(); ++at)
    (startsToken(name, at) ? tokens.emplace_back() : tokens.back()) += name[at];
  return tokens;
}

std::string lettersOf(const std::string& text) {
  std::string letters;
  for (const unsigned char letter : text) {
    if (kindOfLetter(letter) != LetterKind::Sign) letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

/// What frameworks call the same variable of a layer. Shapes cannot tell a norm's weight from its bias.
std::string roleOfLastPart(const std::string& name) {
  constexpr auto kSynonyms = std::to_array<std::string_view>(
      {" weight weights kernel w gamma g scale embedding embeddings ", " bias biases b beta offset ",
       " runningmean movingmean mean ", " runningvar movingvariance variance var "});
  const std::string last = ' ' + lettersOf(name.substr(name.find_last_of("./") + 1)) + ' ';
  const auto known = std::ranges::find_if(
      kSynonyms, [&](std::string_view words) { return words.find(last) != std::string_view::npos; });
  return known != kSynonyms.end() ? std::string(*known) : last;
}

std::string textOfTokens(const Tokens& tokens, std::size_t begin, std::size_t end) {
  return std::accumulate(tokens.begin() + begin, tokens.begin() + end, std::string());
}

}  // namespace

std::vector<NameEdit> editsBetween(const std::string& from, const std::string& to) {
  if (numbersIn(from) != numbersIn(to) || roleOfLastPart(from) != roleOfLastPart(to)) return {};
  const Tokens before = tokensOf(from);
  const Tokens after = tokensOf(to);
  const std::size_t start = std::ranges::mismatch(before, after).in1 - before.begin();
  std::vector<NameEdit> edits;
  const auto offer = [&](std::size_t removed, std::size_t added) {
    if (removed > kMostTokensChanged || added > kMostTokensChanged) return;
    for (std::size_t left = 0; left <= std::min<std::size_t>(start, 2); ++left) {
      for (std::size_t right = 0; right <= 2; ++right) {
        if (start + removed + right > before.size() || start + added + right > after.size()) continue;
        NameEdit edit{textOfTokens(before, start - left, start + removed + right),
                      textOfTokens(after, start - left, start + added + right)};
        if (!edit.first.empty() && std::ranges::count(edits, edit) == 0 && edited(from, edit) == to)
          edits.push_back(std::move(edit));
      }
    }
  };
  offer(1, 1);  // It may stand several times.
  const std::size_t shared =
      std::mismatch(before.rbegin(), before.rend() - start, after.rbegin(), after.rend() - start).first -
      before.rbegin();
  offer(before.size() - start - shared, after.size() - start - shared);
  return edits;
}

std::string edited(const std::string& name, const NameEdit& edit) {
  const auto& [from, to] = edit;
  std::string result;
  for (std::size_t at = 0; at < name.size();) {
    const bool stands = name.compare(at, from.size(), from) == 0 && startsToken(name, at) &&
                        startsToken(name, at + from.size());
    result += stands ? to : std::string(1, name[at]);
    at += stands ? from.size() : 1;
  }
  return result;
}

std::string numbersIn(const std::string& name) {
  std::string numbers;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (kindOfLetter(name[at]) != LetterKind::Digit) continue;
    if (startsToken(name, at)) numbers += ' ';
    numbers += name[at];
  }
  return numbers;
}

bool isRespelling(const NameEdit& edit) { return lettersOf(edit.first) == lettersOf(edit.second); }

}  // namespace ql
