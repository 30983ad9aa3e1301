#include "core/formats/hub_folder.h"

#include <QDir>

#include <set>

#include "core/base/error.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/safetensors/read_safetensors_model.h"

namespace ql {
namespace {

/// A hub's cache keeps each revision in snapshots/, and the name of the newest in refs/main.
Path snapshotIn(const Path& folder) {
  const QDir entry(QString::fromStdString(folder));
  if (!entry.exists("snapshots") || !entry.exists("refs/main")) return folder;
  constexpr std::int64_t kLongestRevision = 128;
  const QString revision =
      QString::fromStdString(readFileStart(folder + "/refs/main", kLongestRevision)).trimmed();
  const bool isThere =
      QDir(entry.filePath("snapshots")).entryList(QDir::Dirs | QDir::NoDotAndDotDot).contains(revision);
  return isThere ? entry.filePath("snapshots/" + revision).toStdString() : folder;
}

/// Empty if there is none.
Path modelFileIn(const Path& folder) {
  const QDir entries(QString::fromStdString(folder));
  std::set<Path> files;
  for (const QString& name : entries.entryList({"*.onnx", "*.gguf", "*.tflite"}, QDir::Files)) {
    const bool isCompanion = name.contains("imatrix", Qt::CaseInsensitive) || name.startsWith("mmproj");
    if (!isCompanion) files.insert(firstGgufPart(entries.filePath(name).toStdString()));
  }
  if (files.size() <= 1) return files.empty() ? Path() : *files.begin();
  if (entries.exists("model.onnx")) return entries.filePath("model.onnx").toStdString();
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const Path& file : files) names.push_back(fileNameOf(file));
  fail("{}: this folder holds several models. Give one of {}", folder, join(names, ", "));
}

}  // namespace

Path modelMeantBy(const Path& path) {
  if (!isFolder(path)) {
    const bool isPart = (path.ends_with(".safetensors") || fileNameOf(path) == "config.json") &&
                        QFileInfo::exists(QString::fromStdString(path));
    return isPart && isRunnableSafetensorsModel(folderOf(path)) ? folderOf(path) : firstGgufPart(path);
  }
  Path folder = inContext(path, [&] { return snapshotIn(path); });
  if (QDir(QString::fromStdString(folder)).exists("saved_model.pb")) return folder;
  // Without its last slash, the folder has a name to show.
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  if (isRunnableSafetensorsModel(folder)) return folder;
  for (const Path& place : {folder, folder + "/onnx"}) {
    if (Path file = modelFileIn(place); !file.empty()) return file;
  }
  return isSafetensorsModel(folder) ? folder : path;
}

}  // namespace ql
