// Reads a SentencePiece model. The numbers are those of the fields in sentencepiece_model.proto.

#include <google/protobuf/unknown_field_set.h>

#include <bit>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/formats/text/normalizers.h"
#include "core/formats/text/word_encoders.h"

namespace ql::text {
namespace {

using Fields = google::protobuf::UnknownFieldSet;
using Field = google::protobuf::UnknownField;

enum ModelField : std::uint8_t { kPieces = 1, kTrainer, kNormalizer };
enum PieceField : std::uint8_t { kPieceText = 1, kPieceScore, kPieceKind };
enum TrainerField : std::uint8_t { kModelType = 3, kSpaceAsSuffix = 24 };
enum NormalizerField : std::uint8_t { kRules = 2, kLeadingSpace, kDropSpaces, kMarkSpaces };
enum ModelType : std::uint8_t { kUnigram = 1, kByPairs };

void forEachField(std::string_view message, const std::function<void(const Field&)>& visit) {
  Fields fields;
  require(fields.ParseFromArray(message.data(), static_cast<int>(message.size())),
          "this is not a tokenizer.json, a SentencePiece model or a GGUF, or it is damaged");
  for (int index = 0; index < fields.field_count(); ++index) visit(fields.field(index));
}

bool isField(const Field& field, int number, Field::Type type) {
  return field.number() == number && field.type() == type;
}

void readPiece(std::string_view message, Pipeline& pipeline, SentencePieceOptions& options) {
  pipeline.vocabulary.emplace_back();
  options.scores.emplace_back();
  options.kinds.push_back(PieceKind::Normal);
  forEachField(message, [&](const Field& field) {
    if (isField(field, kPieceText, Field::TYPE_LENGTH_DELIMITED))
      pipeline.vocabulary.back() = field.length_delimited();
    if (isField(field, kPieceScore, Field::TYPE_FIXED32))
      options.scores.back() = std::bit_cast<float>(field.fixed32());
    if (isField(field, kPieceKind, Field::TYPE_VARINT))
      options.kinds.back() = static_cast<PieceKind>(std::clamp<std::uint64_t>(field.varint(), 1, 6));
  });
}

void readTrainer(std::string_view message, SentencePieceOptions& options) {
  forEachField(message, [&](const Field& field) {
    if (field.type() != Field::TYPE_VARINT) return;
    if (field.number() == kSpaceAsSuffix && field.varint() != 0)
      refuse("the tokenizer's '{}' is not supported", "treat_whitespace_as_suffix");
    if (field.number() != kModelType) return;
    if (field.varint() > kByPairs)
      refuse("the tokenizer's '{}' is not supported", field.varint() == 3 ? "word" : "char");
    options.byPairs = field.varint() == kByPairs;
  });
}

void readNormalizer(std::string_view message, Pipeline& pipeline, SentencePieceOptions& options) {
  forEachField(message, [&](const Field& field) {
    if (isField(field, kRules, Field::TYPE_LENGTH_DELIMITED))
      pipeline.normalizers = {compiledRules(std::string(field.length_delimited()), RuleChoice::Longest)};
    if (isField(field, kLeadingSpace, Field::TYPE_VARINT)) options.addsLeadingSpace = field.varint() != 0;
    if (isField(field, kDropSpaces, Field::TYPE_VARINT)) options.dropsExtraSpaces = field.varint() != 0;
    if (isField(field, kMarkSpaces, Field::TYPE_VARINT)) options.marksSpaces = field.varint() != 0;
  });
}

}  // namespace

Pipeline pipelineOfSentencePiece(std::string_view model) {
  constexpr std::int64_t kParsedBytesPerByte = 48;
  requireMemory(std::ssize(model) * kParsedBytesPerByte);
  Pipeline pipeline;
  SentencePieceOptions options{.marksSpaces = true, .addsLeadingSpace = true, .dropsExtraSpaces = true};
  forEachField(model, [&](const Field& field) {
    if (field.type() != Field::TYPE_LENGTH_DELIMITED) return;
    if (field.number() == kPieces) readPiece(field.length_delimited(), pipeline, options);
    if (field.number() == kTrainer) readTrainer(field.length_delimited(), options);
    if (field.number() == kNormalizer) readNormalizer(field.length_delimited(), pipeline, options);
  });
  require(!pipeline.vocabulary.empty(),
          "this is not a tokenizer.json, a SentencePiece model or a GGUF, or it is damaged");
  pipeline.encodeWord = sentencePieceEncoder(pipeline.vocabulary, options);
  // The file does not say what goes around a sequence. Decoders start with their first token, and T5, which
  // has none, ends with its last.
  Ints starts;
  Ints ends;
  for (std::int64_t id = 0; id < std::ssize(pipeline.vocabulary); ++id) {
    if (options.kinds[id] != PieceKind::Control) continue;
    if (pipeline.vocabulary[id] == "<s>" || pipeline.vocabulary[id] == "<bos>") starts = {id};
    if (pipeline.vocabulary[id] == "</s>") ends = {id};
  }
  pipeline.prefix = starts;
  if (starts.empty()) pipeline.suffix = ends;
  return pipeline;
}

}  // namespace ql::text
