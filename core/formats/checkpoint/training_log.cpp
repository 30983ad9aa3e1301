#include "core/formats/checkpoint/training_log.h"

#include <QFile>
#include <QTextStream>

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/checkpoint/log_text.h"

namespace ql {
namespace {

constexpr int kSniffedLetters = 1024;
constexpr qint64 kLettersAtOnce = 16 << 20;

enum class Told : std::uint8_t { Missing, Unexpected, OtherShape, Quantized };

/// One thing that a framework prints. Without a group called `name`, a list of names follows it.
struct Sentence {
  LogDialect dialect;
  Told told;
  QRegularExpression pattern;
};

/// NAME stands for a variable's name, and STORED and WANTED for the lengths of a shape.
Sentence sentence(LogDialect dialect, Told told, QString pattern) {
  pattern.replace("NAME", R"((?<name>[^\[\]"' \t]{1,2000}?))")
      .replace("STORED", R"((?<stored>[\d,\sL]*))")
      .replace("WANTED", R"((?<wanted>[\d,\sL]*))");
  return {dialect, told, wrappablePattern(pattern)};
}

const std::vector<Sentence>& sentences() {
  using enum LogDialect;
  using enum Told;
  static const std::vector<Sentence> kSentences{
      sentence(ObjectDetectionApi, Missing, "`Variable [`NAME`] is n`"),
      sentence(ObjectDetectionApi, OtherShape,
               "`Variable [`NAME`] is available in checkpoint, but`"
               R"((?:[^\[]{0,200}(?:`[`)+STORED(?:`]`)+`, model variable shape: `(?:`[`)+WANTED\])?)"),
      sentence(TensorFlow, Missing, R"(`Key`\s+NAME\s+`not found in checkpoint`)"),
      sentence(TensorFlow, Missing, "`Tensor name \"`NAME`\" not found in checkpoint`"),
      sentence(TensorFlow, Missing, R"(`Variable`\s+NAME\s+`missing in checkpoint`)"),
      sentence(TensorFlow, Missing, R"(`Tensor`\s+NAME\s+`is not found in `[^ ]{1,2000}?\s+`checkpoint`)"),
      sentence(TensorFlow, Unexpected,
               "(?:`Unresolved object in checkpoint`|`checkpoint could not be found in the restored object`)"
               R"(`: (root).`(?<name>\S+) *(?:\n|$))"),
      // tensorpack
      sentence(TensorFlow, Missing, "`are in the graph, but not found in the `(?:`checkpoint`|`dict`)`:`"),
      sentence(TensorFlow, Unexpected, "`are in the `(?:`checkpoint`|`dict`)`, but not found in the graph:`"),
      sentence(
          TensorFlow, OtherShape,
          "`load an array of shape (`STORED`) into variable '`NAME(?:`:0`)?`' whose shape is (`WANTED\\)"),
      // PyTorch and MMEngine
      sentence(PyTorch, Missing,
               "[Mm]\\n?`issing`(?:` key(s) in state_dict:`|`_keys=`|` keys in source state_dict:`|` "
               "keys:`(?=\\s*[[\"']))"),
      sentence(PyTorch, Unexpected,
               "[Uu]\\n?`nexpected`(?:` key(s) in state_dict:`|`_keys=`|` key`s?` in source state_dict:`|` "
               "keys:`(?=\\s*[[\"']))"),
      sentence(PyTorch, OtherShape,
               "`size mismatch for `NAME`:`(?:` copying a param with shape torch.Size([`STORED`])`"
               "(?:` from checkpoint, the shape in current model is torch.Size([`WANTED\\])?)?"),
      sentence(PyTorch, Quantized,
               R"(`copying the parameter named "`NAME"[^"]{0,400}?`Copying from quantized Tensor`)"),
      // Transformers, in its sentences and in its table
      sentence(PyTorch, Missing, "`are newly initialized:`(?=\\s*\\[)"),
      sentence(PyTorch, Unexpected, "`were not used when initializing `[\\w\\n]{1,200}`:`(?=\\s*\\[)"),
      sentence(
          PyTorch, OtherShape,
          R"((?<=\s)-\s+NAME`: found shape `(?:`torch.Size([`|`(`)STORED(?:`]`)?`) in the checkpoint and `)"
          "(?:`torch.Size([`|`(`)WANTED[\\])]"),
      sentence(PyTorch, Missing, R"((?m)^(?<name>[^\s|][^\n|]{0,2000}?) *\| MISSING +\|)"),
      sentence(PyTorch, Unexpected, R"((?m)^(?<name>[^\s|][^\n|]{0,2000}?) *\| UNEXPECTED +\|)"),
      sentence(PyTorch, OtherShape, R"((?m)^(?<name>[^\s|][^\n|]{0,2000}?) *\| MISMATCH +\|)"),
  };
  return kSentences;
}

/// Of "1, 1, 256, 546"; nothing if the pattern's group took no part.
std::optional<Shape> shapeIn(const QRegularExpressionMatch& match, const char* group) {
  if (!match.hasCaptured(QString(group))) return {};
  Shape shape;
  for (const QString& length : unwrapped(match.captured(group)).split(',', Qt::SkipEmptyParts))
    shape.push_back(length.trimmed().remove('L').toLongLong());
  elementCount(shape);
  return shape;
}

class LogReader {
 public:
  TrainingLog read(QTextStream& stream) {
    while (!stream.atEnd()) {
      QString piece = stream.read(kLettersAtOnce);
      if (!stream.atEnd()) piece += stream.readLine(limits::kCheckpointIndexBytes) + '\n';
      const QString text = plainLogText(std::move(piece));
      for (const Sentence& known : sentences()) {
        throwIfCancelled();
        for (const auto& match : known.pattern.globalMatch(text)) take(known, match, text);
      }
    }
    return std::move(log_);
  }

 private:
  void take(const Sentence& said, const QRegularExpressionMatch& match, const QString& text) {
    const QStringList names = match.hasCaptured(QString("name"))
                                  ? QStringList{unwrapped(match.captured("name"))}
                                  : namesListedAt(text, match.capturedEnd());
    for (const QString& each : names) {
      const std::string name = each.toStdString();
      require(seen_.size() < limits::kCheckpointVariables, "the log is past the limit of {} variables",
              limits::kCheckpointVariables);
      if (seen_.empty()) log_.dialect = said.dialect;
      if (name.empty() || !seen_.emplace(said.told == Told::Unexpected, name).second) continue;
      if (said.told == Told::Missing) {
        log_.missing.push_back({name});
      } else if (said.told == Told::Unexpected) {
        log_.unexpected.push_back({name});
      } else if (said.told == Told::Quantized) {
        log_.mismatched.emplace_back(Variable{.name = name, .type = "float"},
                                     Variable{.name = name, .type = "qint"});
      } else {
        log_.mismatched.emplace_back(Variable{name, shapeIn(match, "wanted")},
                                     Variable{name, shapeIn(match, "stored")});
      }
    }
  }

  TrainingLog log_;
  std::set<std::pair<bool, std::string>> seen_;
};

}  // namespace

TrainingLog parseTrainingLog(std::string_view text) {
  QTextStream stream(QByteArray::fromRawData(text.data(), text.size()));
  return LogReader().read(stream);
}

TrainingLog readTrainingLog(const Path& file) {
  const QByteArray start = QByteArray::fromStdString(readFileStart(file, kSniffedLetters));
  if (QTextStream(start).readAll().contains(QChar::Null)) return {};
  QFile source(QString::fromStdString(file));
  if (!source.open(QIODevice::ReadOnly)) fail("cannot be read: {}", source.errorString().toStdString());
  QTextStream stream(&source);
  return LogReader().read(stream);
}

}  // namespace ql
