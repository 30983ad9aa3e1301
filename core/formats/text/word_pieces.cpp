#include <unordered_map>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/formats/text/word_encoders.h"

namespace ql::text {
namespace {

struct WordPieces {
  std::unordered_map<std::string, std::int64_t> ids;
  std::size_t longest = 0;
  std::string continuingPrefix;

  /// The longest piece first. False if a part of the word is in none.
  bool encode(const std::string& word, Ints& tokens) const {
    for (std::size_t start = 0; start < word.size();) {
      throwIfCancelled();
      std::string piece = (start > 0 ? continuingPrefix : "") + word.substr(start, longest);
      std::size_t length = std::min(longest, word.size() - start);
      for (; length > 0 && !ids.contains(piece); --length) piece.pop_back();
      if (length == 0) return false;
      tokens.push_back(ids.at(piece));
      start += length;
    }
    return true;
  }
};

}  // namespace

WordEncoder wordPieceEncoder(const std::vector<std::string>& vocabulary, const std::string& unknown,
                             const std::string& continuingPrefix, std::int64_t mostCharacters) {
  const auto pieces = std::make_shared<WordPieces>(WordPieces{.continuingPrefix = continuingPrefix});
  for (std::int64_t id = 0; id < std::ssize(vocabulary); ++id) {
    pieces->ids[vocabulary[id]] = id;
    pieces->longest = std::max(pieces->longest, vocabulary[id].size());
  }
  require(pieces->ids.contains(unknown), "the token '{}' is not in the vocabulary", unknown);
  return
      [pieces, mostCharacters, unknownId = pieces->ids.at(unknown)](const std::string& word, Ints& tokens) {
        const std::size_t before = tokens.size();
        const auto characters = std::ranges::count_if(word, [](char byte) { return (byte & 0xC0) != 0x80; });
        if (characters <= mostCharacters && pieces->encode(word, tokens)) return;
        tokens.resize(before);
        tokens.push_back(unknownId);
      };
}

}  // namespace ql::text
