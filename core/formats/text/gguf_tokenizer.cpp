// The tokenizer in a GGUF's metadata. The file only names how words are split; the expressions are those of
// the models' own tokenizers.

#include "core/base/error.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/text/splitters.h"
#include "core/formats/text/word_encoders.h"

namespace ql::text {
namespace {

struct WordRules {
  QString names;  ///< Values of tokenizer.ggml.pre.
  QStringList patterns;
  /// Of the family of Llama 3: a word that is a token is taken whole, and each sequence starts with one.
  bool likeLlama3 = false;
};

const std::vector<WordRules>& wordRules() {
  const QString endings = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])";
  const QString lead = R"([^\r\n\p{L}\p{N}]?)";
  const QString spaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  const auto plain = [&](const char* digits) {
    return endings + '|' + lead + R"(\p{L}+|)" + digits + R"(| ?[^\s\p{L}\p{N}]+[\r\n]*)" + spaces;
  };
  const auto byCase = [&](const QString& ending, const char* digits) {
    const QString upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
    const QString lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
    return lead + upper + '*' + lower + '+' + ending + '|' + lead + upper + '+' + lower + '*' + ending + '|' +
           digits + R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*)" + spaces;
  };
  static const std::vector<WordRules> rules{
      {"gpt-2 phi-2 mpt olmo jais", {kGpt2Words}},
      {"smollm starcoder refact command-r codeshell exaone minerva-7b", {R"(\p{N})", kGpt2Words}},
      {"llama3 llama-v3 llama-bpe falcon3 pixtral", {plain(R"(\p{N}{1,3})")}, true},
      {"dbrx smaug-bpe", {plain(R"(\p{N}{1,3})")}},
      {"qwen2 deepseek-r1-qwen stablelm2 megrez", {plain(R"(\p{N})")}},
      {"tekken", {byCase("", R"(\p{N})")}, true},
      {"gpt-4o llama4", {byCase(endings + '?', R"(\p{N}{1,3})")}},
      {"deepseek-coder",
       {R"([\r\n])", R"(\s?\p{L}+)", R"(\s?\p{P}+)", R"([\x{0800}-\x{9FA5}\x{AC00}-\x{D7FF}]+)", R"(\p{N})"}},
      {"default", {R"([\p{P}$+<=>^~|]+)", kGpt2Words, R"(\p{N}+)", "[0-9]{3}"}},
  };
  return rules;
}

const WordRules& wordRulesNamed(const std::string& name) {
  for (const WordRules& rules : wordRules()) {
    if (rules.names.split(' ').contains(QString::fromStdString(name))) return rules;
  }
  refuse("the tokenizer '{}' is not supported. Give the model's tokenizer.json with --tokenizer", name);
}

std::vector<PieceKind> kindsOfTokens(const GgufFile& file, std::size_t count) {
  std::vector<PieceKind> kinds(count, PieceKind::Normal);
  if (!file.has("tokenizer.ggml.token_type")) return kinds;
  const std::vector<double> types = file.numbers("tokenizer.ggml.token_type");
  require(types.size() == count, "the tokens, their scores and their types differ in number");
  for (std::size_t id = 0; id < count; ++id) {
    if (types[id] >= 1 && types[id] <= 6) kinds[id] = static_cast<PieceKind>(types[id]);
  }
  return kinds;
}

/// Gives whether a sequence starts with a token unless the file says otherwise.
bool readGgufBytePairs(const GgufFile& file, Pipeline& pipeline) {
  const std::string name = file.text("tokenizer.ggml.pre");
  const WordRules& rules = wordRulesNamed(name.empty() ? "default" : name);
  for (const QString& pattern : rules.patterns) pipeline.splitters.push_back(splitterAt(pattern));
  pipeline.splitters.push_back(byteSpelling());
  pipeline.spelling = Spelling::Bytes;
  BytePairOptions options{.prefersWholeWords = rules.likeLlama3};
  for (const std::string& line : file.texts("tokenizer.ggml.merges"))
    options.merges.push_back(mergeSpelledBy(line));
  pipeline.encodeWord = bytePairEncoder(pipeline.vocabulary, std::move(options));
  return rules.likeLlama3;
}

void readGgufSentencePieces(const GgufFile& file, std::vector<PieceKind> kinds, Pipeline& pipeline) {
  // llama.cpp merges these like any other.
  for (const PieceKind kind : {PieceKind::UserDefined, PieceKind::Unused})
    std::ranges::replace(kinds, kind, PieceKind::Normal);
  const char* scores = "tokenizer.ggml.scores";
  pipeline.encodeWord = sentencePieceEncoder(
      pipeline.vocabulary,
      {.byPairs = true,
       .scores = file.has(scores) ? file.numbers(scores) : std::vector<double>(kinds.size()),
       .kinds = kinds,
       .marksSpaces = true,
       .addsLeadingSpace = file.whole("tokenizer.ggml.add_space_prefix", 1) != 0});
}

}  // namespace

Pipeline pipelineOfGguf(const GgufFile& file) {
  const std::string model = file.text("tokenizer.ggml.model");
  if (model != "gpt2" && model != "llama")
    refuse("the tokenizer '{}' is not supported. Give the model's tokenizer.json with --tokenizer", model);
  Pipeline pipeline{.vocabulary = file.texts("tokenizer.ggml.tokens")};
  const std::vector<PieceKind> kinds = kindsOfTokens(file, pipeline.vocabulary.size());
  for (std::int64_t id = 0; id < std::ssize(kinds); ++id) {
    if (kinds[id] >= PieceKind::Unknown && kinds[id] <= PieceKind::UserDefined)
      pipeline.added.push_back({fromUtf8(pipeline.vocabulary[id]), id});
  }
  const bool byBytes = model == "gpt2";
  if (!byBytes) readGgufSentencePieces(file, kinds, pipeline);
  const bool usuallyStarts = !byBytes || readGgufBytePairs(file, pipeline);
  if (file.whole("tokenizer.ggml.add_bos_token", usuallyStarts ? 1 : 0) != 0)
    pipeline.prefix = {file.whole("tokenizer.ggml.bos_token_id", byBytes ? 11 : 1)};
  if (file.whole("tokenizer.ggml.add_eos_token", 0) != 0)
    pipeline.suffix = {file.whole("tokenizer.ggml.eos_token_id", byBytes ? 11 : 2)};
  return pipeline;
}

}  // namespace ql::text
