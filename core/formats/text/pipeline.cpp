#include "core/formats/text/pipeline.h"

#include <QHash>
#include <QStringDecoder>

#include <charconv>
#include <set>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/formats/text/splitters.h"

namespace ql::text {
namespace {

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class AddedTokenFinder {
 public:
  void add(const AddedToken& token) {
    if (token.text.isEmpty()) return;
    byText_.insert(token.text, token);
    lengthsByStart_[token.text.front().unicode()].insert(token.text.size());
  }

  void split(const QString& text, Ints& tokens,
             const std::function<void(const QString& between, bool atStart)>& encodeRest) const {
    qsizetype done = 0;
    for (qsizetype at = 0; at < text.size();) {
      const AddedToken* found = longestAt(text, at);
      qsizetype start = at;
      at += found != nullptr ? found->text.size() : 1;
      if (found == nullptr || (found->wholeWord && (isWordAt(text, start - 1) || isWordAt(text, at))))
        continue;
      while (found->takesSpaceBefore && start > done && text[start - 1].isSpace()) --start;
      while (found->takesSpaceAfter && at < text.size() && text[at].isSpace()) ++at;
      if (start > done) encodeRest(text.sliced(done, start - done), done == 0);
      tokens.push_back(found->id);
      done = at;
    }
    if (done < text.size()) encodeRest(text.sliced(done), done == 0);
  }

 private:
  static bool isWordAt(const QString& text, qsizetype at) {
    return at >= 0 && at < text.size() &&
           (text[at].isLetterOrNumber() || text[at].isMark() || text[at] == '_');
  }

  const AddedToken* longestAt(const QString& text, qsizetype at) const {
    const auto lengths = lengthsByStart_.find(text[at].unicode());
    if (lengths == lengthsByStart_.end()) return nullptr;
    throwIfCancelled();
    for (const qsizetype length : lengths->second) {
      if (length > text.size() - at) continue;
      const auto found = byText_.constFind(QString::fromRawData(text.constData() + at, length));
      if (found != byText_.constEnd()) return &*found;
    }
    return nullptr;
  }

  QHash<QString, AddedToken> byText_;
  std::unordered_map<char16_t, std::set<qsizetype, std::greater<>>> lengthsByStart_;
};

std::string bytesOfBlocks(const std::string& piece) {
  unsigned byte = 0;
  if (piece.size() == 6 && piece.starts_with("<0x") &&
      std::from_chars(&piece[3], &piece[5], byte, 16).ptr == &piece[5])
    return {static_cast<char>(byte)};
  return fromUtf8(piece).replace(kSpaceMark, ' ').toStdString();
}

class PipelineTokenizer : public Tokenizer {
 public:
  explicit PipelineTokenizer(Pipeline pipeline) : of_(std::move(pipeline)) {
    for (AddedToken token : of_.added) {
      addedById_[token.id] = token.text.toStdString();
      if (token.normalized) token.text = normalized(token.text);
      (token.normalized ? afterNormalizing_ : asGiven_).add(token);
    }
  }

  Ints encode(std::string_view text) const override {
    constexpr std::int64_t kWorkBytesPerByte = 64;
    requireMemory(std::ssize(text) * kWorkBytesPerByte);
    Ints tokens;
    asGiven_.split(fromUtf8(text), tokens, [&](const QString& raw, bool rawAtStart) {
      afterNormalizing_.split(normalized(raw), tokens, [&](const QString& piece, bool atStart) {
        for (const QString& word : wordsOf(piece, rawAtStart && atStart)) {
          throwIfCancelled();
          of_.encodeWord(word.toStdString(), tokens);
        }
      });
    });
    return tokens;
  }

  const Ints& prefix() const override { return of_.prefix; }
  const Ints& suffix() const override { return of_.suffix; }

  std::string bytesOf(std::int64_t token) const override {
    if (const auto added = addedById_.find(token); added != addedById_.end()) return added->second;
    // Models round their tables up, past the last token.
    if (token < 0 || token >= std::ssize(of_.vocabulary)) return fmt::format("<{}>", token);
    const std::string& piece = of_.vocabulary[token];
    if (of_.spelling == Spelling::Bytes) return bytesSpelledBy(fromUtf8(piece));
    if (of_.spelling == Spelling::Blocks) return bytesOfBlocks(piece);
    return piece.starts_with("##") ? piece.substr(2) : ' ' + piece;
  }

 private:
  QString normalized(QString text) const {
    for (const Normalizer& normalize : of_.normalizers) {
      throwIfCancelled();
      text = normalize(std::move(text));
      requireMemory(text.size() * kWorstGrowth);
    }
    return text;
  }

  QStringList wordsOf(const QString& text, bool atStart) const {
    QStringList words{text};
    for (const Splitter& split : of_.splitters) {
      QStringList parts;
      std::int64_t length = 0;
      for (qsizetype index = 0; index < words.size(); ++index) {
        throwIfCancelled();
        split(words[index], atStart && index == 0, parts);
      }
      parts.removeAll(QString());
      for (const QString& part : parts) length += part.size();
      requireMemory(length * kWorstGrowth);
      words = std::move(parts);
    }
    return words;
  }

  /// The bytes that the next stage may make of one character: NFKD gives up to 18 for one.
  static constexpr std::int64_t kWorstGrowth = 36;

  Pipeline of_;
  AddedTokenFinder asGiven_;
  AddedTokenFinder afterNormalizing_;
  std::unordered_map<std::int64_t, std::string> addedById_;
};

}  // namespace

std::shared_ptr<const Tokenizer> tokenizerOf(Pipeline pipeline) {
  return std::make_shared<const PipelineTokenizer>(std::move(pipeline));
}

QString fromUtf8(std::string_view bytes) {
  using enum QStringDecoder::Flag;
  return QStringDecoder(QStringDecoder::Utf8, Stateless | ConvertInitialBom).decode(QByteArrayView(bytes));
}

}  // namespace ql::text
