// Hugging Face's tokenizer.json. Its padding and truncation are not applied: windows take their place.

#include <cmath>

#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/formats/json/json_object.h"
#include "core/formats/text/normalizers.h"
#include "core/formats/text/splitters.h"
#include "core/formats/text/word_encoders.h"

namespace ql::text {
namespace {

using Json = nlohmann::json;

QString textOf(const Json& value) { return fromUtf8(value.get_ref<const std::string&>()); }
std::string typeOf(const Json& stage) { return memberOr<std::string>(stage, "type", ""); }

std::int64_t tokenIdOf(const Json& value) {
  require(value.is_number_unsigned() && value.get<std::uint64_t>() < limits::kVocabulary,
          "a token's number is not between 0 and the limit of {}", limits::kVocabulary);
  return value.get<std::int64_t>();
}

QString patternOf(const Json& stage) {
  const Json& pattern = stage.at("pattern");
  return pattern.contains("Regex") ? textOf(pattern.at("Regex"))
                                   : QRegularExpression::escape(textOf(pattern.at("String")));
}

/// The position of a word among `words`, as E.
template <class E>
E choiceOf(const std::string& word, std::initializer_list<std::string_view> words) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) refuse("the tokenizer's '{}' is not supported", word);
  return static_cast<E>(found - words.begin());
}

void addNormalizer(const Json& stage, std::vector<Normalizer>& steps) {
  const std::string type = typeOf(stage);
  if (type == "Sequence") {
    for (const Json& inner : stage.at("normalizers")) addNormalizer(inner, steps);
  } else if (type == "BertNormalizer") {
    const bool lowers = memberOr(stage, "lowercase", true);
    std::ranges::move(
        bertNormalizers({memberOr(stage, "clean_text", true), memberOr(stage, "handle_chinese_chars", true),
                         memberOr(stage, "strip_accents", lowers), lowers}),
        std::back_inserter(steps));
  } else if (type == "Lowercase") {
    steps.push_back(lowerCase());
  } else if (type == "StripAccents") {
    steps.push_back(replacing(R"(\p{M})", ""));
  } else if (type == "Replace") {
    steps.push_back(replacing(patternOf(stage), textOf(stage.at("content"))));
  } else if (type == "Prepend") {
    steps.push_back(replacing(R"(\A(?=[\s\S]))", textOf(stage.at("prepend"))));
  } else if (type == "Strip") {
    if (memberOr(stage, "strip_left", false)) steps.push_back(replacing(R"(\A\s+)", ""));
    if (memberOr(stage, "strip_right", false)) steps.push_back(replacing(R"((?<!\s)\s++\z)", ""));
  } else if (type == "Precompiled") {
    const auto encoded = QByteArray::fromStdString(memberOr<std::string>(stage, "precompiled_charsmap", ""));
    steps.push_back(compiledRules(QByteArray::fromBase64(encoded).toStdString(), RuleChoice::ByGrapheme));
  } else {
    steps.push_back(unicodeForm(choiceOf<QString::NormalizationForm>(type, {"NFD", "NFC", "NFKD", "NFKC"})));
  }
}

Delimiter delimiterOf(const Json& stage) {
  return choiceOf<Delimiter>(memberOr<std::string>(stage, "behavior", "Isolated"),
                             {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"});
}

void addMetaspace(const Json& stage, std::vector<Splitter>& steps) {
  const QString mark = textOf(stage.at("replacement"));
  require(mark.size() == 1 || mark.size() == 2, "'{}' is not one character", "replacement");
  const std::string inFront = memberOr(stage, "add_prefix_space", true)
                                  ? memberOr<std::string>(stage, "prepend_scheme", "always")
                                  : "never";
  steps.push_back(spaceMarking(mark, choiceOf<MarkInFront>(inFront, {"always", "first", "never"})));
  if (memberOr(stage, "split", true))
    steps.push_back(splitterAt(QRegularExpression::escape(mark), Delimiter::MergedWithNext));
}

void addSplitter(const Json& stage, Pipeline& pipeline) {
  std::vector<Splitter>& steps = pipeline.splitters;
  const std::string type = typeOf(stage);
  if (type == "Sequence") {
    for (const Json& inner : stage.at("pretokenizers")) addSplitter(inner, pipeline);
  } else if (type == "ByteLevel") {
    if (memberOr(stage, "add_prefix_space", true)) steps.push_back(leadingSpace());
    if (memberOr(stage, "use_regex", true)) steps.push_back(splitterAt(kGpt2Words));
    steps.push_back(byteSpelling());
    pipeline.spelling = Spelling::Bytes;
  } else if (type == "Split") {
    steps.push_back(splitterAt(patternOf(stage), delimiterOf(stage), memberOr(stage, "invert", false)));
  } else if (type == "Digits") {
    steps.push_back(splitterAt(memberOr(stage, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)"));
  } else if (type == "Punctuation") {
    steps.push_back(splitterAt(kPunctuation, delimiterOf(stage)));
  } else if (type == "Whitespace") {
    const QString word = R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D})";
    steps.push_back(splitterAt(QString(R"([%1]+|[^%1\s]+)").arg(word), Delimiter::Removed, true));
  } else if (type == "WhitespaceSplit" || type == "BertPreTokenizer") {
    steps.push_back(splitterAt(R"(\s+)", Delimiter::Removed));
    if (type == "BertPreTokenizer") steps.push_back(splitterAt(kPunctuation));
  } else if (type == "Metaspace") {
    addMetaspace(stage, steps);
  } else {
    refuse("the tokenizer's '{}' is not supported", type);
  }
}

std::vector<std::string> vocabularyOf(const Json& idsByPiece) {
  std::vector<std::string> vocabulary;
  for (const auto& [piece, number] : idsByPiece.get_ref<const Json::object_t&>()) {
    const std::int64_t id = tokenIdOf(number);
    if (id >= std::ssize(vocabulary)) {
      requireMemory(4 * id * static_cast<std::int64_t>(sizeof(std::string)));
      vocabulary.resize(id + 1);
    }
    vocabulary[id] = piece;
  }
  return vocabulary;
}

void readBytePairs(const Json& model, Pipeline& pipeline) {
  if (memberOr(model, "dropout", 0.0) > 0) refuse("the tokenizer's '{}' is not supported", "dropout");
  BytePairOptions options{.fusesUnknown = memberOr(model, "fuse_unk", false),
                          .fallsBackToBytes = memberOr(model, "byte_fallback", false),
                          .prefersWholeWords = memberOr(model, "ignore_merges", false),
                          .continuingPrefix = memberOr<std::string>(model, "continuing_subword_prefix", ""),
                          .endingSuffix = memberOr<std::string>(model, "end_of_word_suffix", "")};
  if (memberOf(model, "unk_token").is_string()) options.unknown = model.at("unk_token").get<std::string>();
  for (const Json& merge : model.at("merges")) {
    options.merges.push_back(merge.is_string() ? mergeSpelledBy(merge.get<std::string>())
                                               : merge.get<std::pair<std::string, std::string>>());
  }
  pipeline.vocabulary = vocabularyOf(model.at("vocab"));
  pipeline.encodeWord = bytePairEncoder(pipeline.vocabulary, std::move(options));
}

/// Hugging Face reads a number as its digits over a power of ten, which can be a last bit off. That bit
/// decides between cuts of the same pieces in another order, as in a row of dashes.
double asHuggingFaceReads(double score) {
  std::string digits = fmt::format("{}", std::abs(score));
  const std::size_t point = digits.find('.');
  if (point == std::string::npos || digits.find('e') != std::string::npos) return score;
  digits.erase(point, 1);
  const double size =
      static_cast<double>(std::stoull(digits)) / std::pow(10.0, static_cast<double>(digits.size() - point));
  return std::copysign(size, score);
}

void readUnigrams(const Json& model, Pipeline& pipeline) {
  SentencePieceOptions options;
  const std::int64_t unknown = memberOr<std::int64_t>(model, "unk_id", -1);
  const bool hasBytes = memberOr(model, "byte_fallback", false);
  for (const Json& entry : model.at("vocab")) {
    const bool isUnknown = std::ssize(pipeline.vocabulary) == unknown;
    const std::string& piece = pipeline.vocabulary.emplace_back(entry.at(0).get<std::string>());
    const bool isByte = hasBytes && piece.size() == 6 && piece.starts_with("<0x");
    options.scores.push_back(asHuggingFaceReads(entry.at(1).get<double>()));
    options.kinds.push_back(isUnknown ? PieceKind::Unknown : (isByte ? PieceKind::Byte : PieceKind::Normal));
  }
  pipeline.encodeWord = sentencePieceEncoder(pipeline.vocabulary, options);
}

/// Older files do not name the type.
std::string modelTypeOf(const Json& model) {
  if (!typeOf(model).empty()) return typeOf(model);
  if (model.contains("merges")) return "BPE";
  if (model.contains("max_input_chars_per_word")) return "WordPiece";
  return model.at("vocab").is_array() ? "Unigram" : "WordLevel";
}

void readWordEncoder(const Json& model, Pipeline& pipeline) {
  const std::string type = modelTypeOf(model);
  if (type == "BPE") return readBytePairs(model, pipeline);
  if (type == "Unigram") return readUnigrams(model, pipeline);
  if (type != "WordPiece") refuse("the tokenizer's '{}' is not supported", type);
  pipeline.spelling = Spelling::Continued;
  pipeline.vocabulary = vocabularyOf(model.at("vocab"));
  pipeline.encodeWord =
      wordPieceEncoder(pipeline.vocabulary, memberOr<std::string>(model, "unk_token", "[UNK]"),
                       memberOr<std::string>(model, "continuing_subword_prefix", "##"),
                       memberOr<std::int64_t>(model, "max_input_chars_per_word", 100));
}

void addSurroundings(const Json& stage, Pipeline& pipeline) {
  constexpr std::size_t kMostTokens = 4096;
  const std::string type = typeOf(stage);
  Ints before;
  if (type == "Sequence") {
    for (const Json& inner : stage.at("processors")) addSurroundings(inner, pipeline);
  } else if (type == "BertProcessing" || type == "RobertaProcessing") {
    before = {tokenIdOf(stage.at("cls").at(1))};
    pipeline.suffix.push_back(tokenIdOf(stage.at("sep").at(1)));
  } else if (type == "TemplateProcessing") {
    Ints* side = &before;
    for (const Json& item : stage.at("single")) {
      if (item.contains("Sequence")) side = &pipeline.suffix;
      if (!item.contains("SpecialToken")) continue;
      const std::string name = item.at("SpecialToken").at("id").get<std::string>();
      for (const Json& id : stage.at("special_tokens").at(name).at("ids")) side->push_back(tokenIdOf(id));
      require(side->size() <= kMostTokens, "more than {} tokens go around each sequence", kMostTokens);
    }
  } else if (type != "ByteLevel") {
    refuse("the tokenizer's '{}' is not supported", type);
  }
  pipeline.prefix.insert(pipeline.prefix.begin(), before.begin(), before.end());
}

}  // namespace

Pipeline pipelineOfJson(const Path& file) {
  Pipeline pipeline;
  useJsonFile(file, [&](const Json& root) {
    require(memberOf(root, "model").is_object(),
            "this JSON holds no tokenizer. Give the model's tokenizer.json");
    if (const Json& stage = memberOf(root, "normalizer"); !stage.is_null())
      addNormalizer(stage, pipeline.normalizers);
    if (const Json& stage = memberOf(root, "pre_tokenizer"); !stage.is_null()) addSplitter(stage, pipeline);
    if (const Json& stage = memberOf(root, "post_processor"); !stage.is_null())
      addSurroundings(stage, pipeline);
    readWordEncoder(root.at("model"), pipeline);
    for (const Json& token : memberOf(root, "added_tokens")) {
      pipeline.added.push_back({textOf(token.at("content")), tokenIdOf(token.at("id")),
                                memberOr(token, "normalized", false), memberOr(token, "single_word", false),
                                memberOr(token, "lstrip", false), memberOr(token, "rstrip", false)});
    }
  });
  return pipeline;
}

}  // namespace ql::text
