#include "core/request/source_files.h"

#include <QDateTime>
#include <QFileInfo>

#include "core/analysis/checkpoint/freeze.h"
#include "core/base/error.h"
#include "core/formats/checkpoint/checkpoint.h"
#include "core/formats/dumps/saved_inputs.h"
#include "core/formats/safetensors/read_safetensors_model.h"
#include "core/formats/samples/sample_files.h"

namespace ql {

std::vector<Path> filesAt(const Path& path, SourceKind kind) {
  if (path.empty()) return {};
  std::vector<Path> files{path};
  try {
    if (kind == SourceKind::Checkpoint) files = readCheckpoint(path).files;
    if (kind == SourceKind::Model && isFolder(path))
      files = {path + "/saved_model.pb", path + "/saved_model.pbtxt"};
    const bool ofTool =
        kind == SourceKind::Inputs ? holdsSavedInputs(path) : kind == SourceKind::Model && mayBeDump(path);
    if (kind == SourceKind::Model && isSafetensorsModel(path)) {
      files = filesOfSafetensorsModel(path);
    } else if (ofTool && isFolder(path)) {
      files = filesOfDump(path);
    } else if (kind == SourceKind::Inputs && isFolder(path)) {
      const SampleFiles found = findSampleFiles(path);
      files.resize(found.names.size());
      for (std::size_t index = 0; index < files.size(); ++index) files[index] = found.pathOf(index);
    }
  } catch (const Error&) {
    return {};
  }
  std::erase_if(files, [](const Path& file) { return !QFileInfo(QString::fromStdString(file)).isFile(); });
  return files;
}

Path variablesOf(const Model& model) {
  return wasFrozenHere(model) ? model.metadata.at("checkpoint") : Path();
}

std::vector<Path> filesOf(const Model& model) {
  std::vector<Path> files = filesAt(model.path, SourceKind::Model);
  for (const std::string& name : model.companionFiles) files.push_back(folderOf(model.path) + '/' + name);
  for (const Path& file : filesAt(variablesOf(model), SourceKind::Checkpoint)) files.push_back(file);
  return files;
}

Stamp stampOf(const Path& path, SourceKind kind) {
  Stamp stamp{path, kind};
  for (const Path& file : filesAt(path, kind)) {
    const QFileInfo info(QString::fromStdString(file));
    // A copy can keep the time of writing, but not that of the last change to its entry.
    stamp.marks.insert(stamp.marks.end(), {info.size(), info.lastModified().toMSecsSinceEpoch(),
                                           info.metadataChangeTime().toMSecsSinceEpoch()});
  }
  return stamp;
}

void stampCompanions(const Model& model, Stamps& stamps) {
  for (const std::string& name : model.companionFiles)
    stamps.push_back(stampOf(folderOf(model.path) + '/' + name, SourceKind::File));
  if (wasFrozenHere(model)) stamps.push_back(stampOf(variablesOf(model), SourceKind::Checkpoint));
}

void stampInputs(const InputOptions& inputs, Stamps& stamps) {
  stamps.push_back(stampOf(inputs.path, SourceKind::Inputs));
  stamps.push_back(stampOf(inputs.labels, SourceKind::File));
  stamps.push_back(stampOf(inputs.classes, SourceKind::File));
  if (inputs.text) stamps.push_back(stampOf(inputs.text->tokenizer, SourceKind::File));
  if (!inputs.imatrix.empty()) stamps.push_back(stampOf(inputs.imatrix, SourceKind::File));
}

std::vector<Path> changedSince(const Stamps& stamps) {
  std::vector<Path> changed;
  for (const Stamp& stamp : stamps) {
    if (stampOf(stamp.path, stamp.kind).marks != stamp.marks) changed.push_back(stamp.path);
  }
  return changed;
}

bool wouldOverwrite(const Path& output, const Path& source) {
  if (isSameFile(output, source)) return true;
  const QFileInfo file(QString::fromStdString(output));
  const QStringList reportSuffixes{"json", "csv", "html", "quantlens"};
  if (!file.exists() || !isFolder(source) || reportSuffixes.contains(file.suffix(), Qt::CaseInsensitive))
    return false;
  const QString folder = QFileInfo(QString::fromStdString(source)).canonicalFilePath();
  return (QFileInfo(file.path()).canonicalFilePath() + '/').startsWith(folder + '/');
}

}  // namespace ql
