#include "core/request/saved/saved_comparison.h"

#include <QDateTime>

#include <algorithm>
#include <cmath>

#include "core/analysis/coverage/target.h"

namespace ql {

std::string SavedComparison::timeText() const {
  const QDateTime parsed = QDateTime::fromString(QString::fromStdString(time), Qt::ISODate);
  return parsed.isValid() ? parsed.toUTC().toString("yyyy-MM-dd hh:mm 'UTC'").toStdString() : time;
}

void SavedComparison::setTarget(const std::string& nameOrFile) {
  const std::string name = QString::fromStdString(nameOrFile).toLower().toStdString();
  const bool isFile =
      std::ranges::count(shippedTargetNames(), name) == 0 && !filesAt(nameOrFile, SourceKind::File).empty();
  targetFile = {.path = isFile ? absolutePathOf(nameOrFile) : Path()};
  request.target = isFile ? targetFile.path : nameOrFile;
}

void SavedComparison::takePathsFromFiles() {
  request.models = {models.reference.path, models.quantized.path};
  request.variables = {variables.reference.path, variables.quantized.path};
  request.sensitivity = sensitivity != nullptr;
  if (sensitivity && sensitivity->plan && !std::isnan(sensitivity->plan->targetDb))
    request.reachDb = sensitivity->plan->targetDb;
  request.inputs.path = inputs.path;
  request.inputs.labels = labels.path;
  request.inputs.classes = classes.path;
  if (request.inputs.text) request.inputs.text->tokenizer = tokenizer.path;
  request.inputs.imatrix = imatrix.path;
  request.checkpoint = checkpoint.path;
  if (!targetFile.path.empty()) request.target = targetFile.path;
}

SavedComparison recordComparison(const Comparison& comparison, SensitivityPtr sensitivity,
                                 const Request& request, const Stamps& stamps, std::string command) {
  const auto contentOf = [&](const Path& path, SourceKind kind) {
    Fingerprint content = fingerprintOf(path, kind);
    Stamps own = stamps;
    std::erase_if(own,
                  [&](const Stamp& stamp) { return absolutePathOf(stamp.path) != absolutePathOf(path); });
    return changedSince(own).empty() ? content : Fingerprint();
  };
  const auto record = [&](const Path& path, SourceKind kind) {
    return SavedFile{.path = absolutePathOf(path), .content = contentOf(path, kind)};
  };
  SavedComparison saved{
      .release = std::string(productVersion()),
      .time = QDateTime::currentDateTimeUtc().toString(Qt::ISODate).toStdString(),
      .command = std::move(command),
      .inputs = record(request.inputs.path, SourceKind::Inputs),
      .labels = record(request.inputs.labels, SourceKind::File),
      .classes = record(request.inputs.classes, SourceKind::File),
      .tokenizer = record(request.inputs.text.value_or(TextOptions()).tokenizer, SourceKind::File),
      .imatrix = record(request.inputs.imatrix, SourceKind::File),
      .checkpoint = {.path = absolutePathOf(request.checkpoint)},
      .request = {.choices = request.choices,
                  .inputs = request.inputs,
                  .subset = request.subset,
                  .task = request.task},
      .results = detachFromModels(comparison),
      .sensitivity = std::move(sensitivity)};
  for (const Side side : kSides) {
    const Model& model = *comparison.models[side]->file;
    saved.models[side] = record(model.path, SourceKind::Model);
    for (const std::string& name : model.companionFiles)
      saved.models[side].external.push_back(
          {name, contentOf(folderOf(model.path) + '/' + name, SourceKind::File)});
    saved.variables[side] = record(variablesOf(model), SourceKind::Checkpoint);
  }
  saved.setTarget(request.target);
  saved.takePathsFromFiles();
  return saved;
}

}  // namespace ql
