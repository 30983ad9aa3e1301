#include "core/formats/text/normalizers.h"

#include <QTextBoundaryFinder>
#include <QtEndian>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/formats/text/splitters.h"

namespace ql::text {
namespace {

std::size_t firstCharacterBytes(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  return length;
}

/// The length of a double-array trie, the trie, and the replacements that it points to, each ending in a
/// zero.
class RuleTrie {
 public:
  explicit RuleTrie(std::string rules) : rules_(std::move(rules)) {
    check(rules_.size() > 4);
    trieBytes_ = qFromLittleEndian<quint32>(rules_.data());
    check(trieBytes_ < rules_.size() - 4);
  }

  /// Appends the replacement for a start of `text`, and gives the length of that start; 0 if no rule fits.
  std::size_t replaceStart(std::string_view text, bool longest, std::string& result) const {
    constexpr std::size_t kLongestRule = 256;
    std::size_t length = 0;
    std::size_t replacement = 0;
    std::uint32_t node = offsetIn(unitAt(0));
    for (std::size_t index = 0; index < std::min(text.size(), kLongestRule) && (longest || length == 0);
         ++index) {
      const auto byte = static_cast<std::uint8_t>(text[index]);
      const std::uint32_t unit = unitAt(node ^= byte);
      if (byte == 0 || (unit & 0x800000FF) != byte) break;
      node ^= offsetIn(unit);
      if ((unit & 0x100) == 0) continue;
      length = index + 1;
      replacement = 4 + trieBytes_ + (unitAt(node) & 0x7FFFFFFF);
    }
    if (length == 0) return 0;
    check(replacement < rules_.size());
    result += &rules_[replacement];
    requireMemory(std::ssize(result));
    return length;
  }

 private:
  static void check(bool holds) { require(holds, "the rules for normalizing text are damaged"); }
  static std::uint32_t offsetIn(std::uint32_t unit) { return unit >> 10 << ((unit & 0x200) >> 6); }
  std::uint32_t unitAt(std::size_t index) const {
    check(index < trieBytes_ / 4);
    return qFromLittleEndian<quint32>(&rules_[4 + 4 * index]);
  }

  std::string rules_;
  std::size_t trieBytes_ = 0;
};

void applyLongestRules(const RuleTrie& trie, std::string_view text, std::string& result) {
  while (!text.empty()) {
    std::size_t length = trie.replaceStart(text, true, result);
    if (length == 0) result += text.substr(0, length = firstCharacterBytes(text));
    text.remove_prefix(length);
  }
}

/// A short grapheme gives way whole to the first rule for a start of it. Others go a character at a time.
void applyRulesToGrapheme(const RuleTrie& trie, std::string_view grapheme, std::string& result) {
  constexpr std::size_t kShortGrapheme = 5;
  if (grapheme.size() <= kShortGrapheme && trie.replaceStart(grapheme, false, result) > 0) return;
  while (!grapheme.empty()) {
    const std::string_view character = grapheme.substr(0, firstCharacterBytes(grapheme));
    if (trie.replaceStart(character, false, result) == 0) result += character;
    grapheme.remove_prefix(character.size());
  }
}

}  // namespace

Normalizer unicodeForm(QString::NormalizationForm form) {
  return [form](const QString& text) { return text.normalized(form); };
}

Normalizer lowerCase() {
  return [](QString text) { return std::move(text).toLower(); };
}

Normalizer replacing(const QString& pattern, const QString& replacement, bool keepsMatch) {
  return [=, expression = expressionOf(pattern)](const QString& text) {
    QString result;
    qsizetype done = 0;
    forEachMatch(expression, text, [&](qsizetype start, qsizetype end) {
      if (start < done || end < start) return;
      result += QStringView(text).sliced(done, start - done);
      result +=
          keepsMatch ? QString(replacement).replace("$0", text.sliced(start, end - start)) : replacement;
      requireMemory(2 * result.size());
      done = end;
    });
    return result + text.sliced(done);
  };
}

std::vector<Normalizer> bertNormalizers(const BertOptions& options) {
  std::vector<Normalizer> steps;
  if (options.cleans) {
    steps.push_back(replacing(R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{FFFD}])", ""));
    steps.push_back(replacing(R"(\s)", " "));
  }
  if (options.spacesIdeographs) {
    steps.push_back(replacing(R"([\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF})"
                              R"(\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}])",
                              " $0 ", true));
  }
  if (options.stripsAccents) {
    steps.push_back(unicodeForm(QString::NormalizationForm_D));
    steps.push_back(replacing(R"(\p{Mn})", ""));
  }
  if (options.lowers) steps.push_back(lowerCase());
  return steps;
}

Normalizer compiledRules(std::string rules, RuleChoice choice) {
  if (rules.empty()) return [](QString text) { return text; };
  return [choice, trie = std::make_shared<const RuleTrie>(std::move(rules))](const QString& text) {
    std::string result;
    if (choice == RuleChoice::Longest) {
      applyLongestRules(*trie, text.toStdString(), result);
      return fromUtf8(result);
    }
    QTextBoundaryFinder graphemes(QTextBoundaryFinder::Grapheme, text);
    for (qsizetype start = 0, end = 0; (end = graphemes.toNextBoundary()) > 0; start = end) {
      throwIfCancelled();
      applyRulesToGrapheme(*trie, text.sliced(start, end - start).toStdString(), result);
    }
    return fromUtf8(result);
  };
}

}  // namespace ql::text
