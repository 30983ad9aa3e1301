#include "core/formats/external_files.h"

#include <QDir>

#include "core/base/error.h"

namespace ql {
namespace {

/// Judges the text alone: the files of a hub's cache are links that lead out of their folder.
std::string locationInsideFolder(const std::string& location) {
  const QString clean = QDir::cleanPath(QString::fromStdString(location).replace('\\', '/'));
  const bool leaves = clean.startsWith('/') || clean.section('/', 0, 0) == ".." || clean.indexOf(':') == 1 ||
                      clean.contains(QChar::Null);
  require(!location.empty(), "the external data has no location");
  require(!leaves, "the external data's location '{}' is outside the model's folder", location);
  return clean.toStdString();
}

}  // namespace

Bytes ExternalFiles::read(const std::string& location, std::int64_t offset, std::int64_t length) {
  const std::string name = locationInsideFolder(location);
  const Path path = folder_ + '/' + name;
  require(QFileInfo::exists(QString::fromStdString(path)),
          "the external data file '{}' is missing; it belongs in the model's folder", location);
  names_.insert(name);
  return inContext(tr("external data file '{}'", location), [&] { return readFile(path, offset, length); });
}

void ExternalFiles::recordIn(Model& model) const {
  model.companionFiles.assign(names_.begin(), names_.end());
  for (const std::string& name : names_)
    model.fileBytes += QFileInfo(QString::fromStdString(folder_ + '/' + name)).size();
}

}  // namespace ql
