#include "core/formats/checkpoint/training_log.h"

#include <QFile>
#include <QRegularExpression>
#include <QTextStream>

#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"

namespace ql {
namespace {

constexpr int kSniffedLetters = 1024;

/// Of "1, 1, 256, 546"; nothing if the pattern's group took no part.
std::optional<Shape> shapeIn(const QRegularExpressionMatch& match, const char* group) {
  if (!match.hasCaptured(QString(group))) return {};
  Shape shape;
  for (const QString& length : match.captured(group).split(',', Qt::SkipEmptyParts))
    shape.push_back(length.trimmed().remove('L').toLongLong());
  elementCount(shape);
  return shape;
}

class LogReader {
 public:
  TrainingLog read(QTextStream& stream) {
    QString line;
    while (stream.readLineInto(&line, limits::kCheckpointIndexBytes)) {
      throwIfCancelled();
      if (line.contains(u"Variable [") || line.contains(u"checkpoint")) readTensorFlow(line);
      if (line.contains(u"key") || line.contains(u"size mismatch")) readPyTorch(line);
    }
    return std::move(log_);
  }

 private:
  bool isNew(char list, const QString& name, LogDialect dialect) {
    require(seen_.size() < limits::kCheckpointVariables, "the log is past the limit of {} variables",
            limits::kCheckpointVariables);
    if (seen_.empty()) log_.dialect = dialect;
    return seen_.insert(list + name.toStdString()).second;
  }

  void addMissing(const QString& name, LogDialect dialect) {
    if (isNew('m', name, dialect)) log_.missing.push_back({name.toStdString()});
  }

  void addUnexpected(const QString& name, LogDialect dialect) {
    if (isNew('u', name, dialect)) log_.unexpected.push_back({name.toStdString()});
  }

  void addMismatches(const QRegularExpression& pattern, const QString& line, LogDialect dialect) {
    for (const auto& match : pattern.globalMatch(line)) {
      const std::string name = match.captured("name").toStdString();
      if (isNew('m', match.captured("name"), dialect))
        log_.mismatched.emplace_back(Variable{name, shapeIn(match, "wanted")},
                                     Variable{name, shapeIn(match, "stored")});
    }
  }

  void readTensorFlow(const QString& line) {
    static const QRegularExpression kNotAvailable(R"(Variable \[([^\[\]]+)\] is n)");
    static const QRegularExpression kOtherShape(
        R"(Variable \[(?<name>[^\[\]]+)\] is available in checkpoint, but)"
        R"((?:[^\[]*\[+(?<stored>[\d, L]*)\]+, model variable shape: \[+(?<wanted>[\d, L]*)\])?)");
    static const QRegularExpression kNotFound(
        R"re((?|Key (\S+) not found in checkpoint|Tensor name "([^"]+)" not found in checkpoint)re"
        R"(|Variable (\S+) missing in checkpoint|Tensor (\S+) is not found in \S+ checkpoint))");
    static const QRegularExpression kUnresolved(
        R"((?:Unresolved object in checkpoint|checkpoint could not be found in the restored object): \(root\)\.(\S+)\s*$)");
    for (const auto& match : kNotAvailable.globalMatch(line))
      addMissing(match.captured(1), LogDialect::ObjectDetectionApi);
    addMismatches(kOtherShape, line, LogDialect::ObjectDetectionApi);
    for (const auto& match : kNotFound.globalMatch(line))
      addMissing(match.captured(1), LogDialect::TensorFlow);
    for (const auto& match : kUnresolved.globalMatch(line))
      addUnexpected(match.captured(1), LogDialect::TensorFlow);
  }

  void readPyTorch(const QString& line) {
    static const QRegularExpression kHeading(
        R"((?:(missing)|unexpected)(?: key\(s\) in state_dict:|_keys=\[| keys(?: in source state_dict)?:\s*\[?))",
        QRegularExpression::CaseInsensitiveOption);
    static const QRegularExpression kKey(R"(\G\s*\\?["']([^"'\\]+)\\?["'],?)");
    static const QRegularExpression kOtherShape(
        R"(size mismatch for (?<name>[^\s:]+):(?: copying a param with shape torch\.Size\(\[(?<stored>[\d, ]*)\]\))"
        R"((?: from checkpoint, the shape in current model is torch\.Size\(\[(?<wanted>[\d, ]*)\])?)?)");
    for (const auto& heading : kHeading.globalMatch(line)) {
      for (const auto& key : kKey.globalMatch(line, heading.capturedEnd())) {
        heading.hasCaptured(1) ? addMissing(key.captured(1), LogDialect::PyTorch)
                               : addUnexpected(key.captured(1), LogDialect::PyTorch);
      }
    }
    addMismatches(kOtherShape, line, LogDialect::PyTorch);
  }

  TrainingLog log_;
  std::set<std::string> seen_;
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
