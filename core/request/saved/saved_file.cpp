#include "core/request/saved/saved_file.h"

#include <QCryptographicHash>
#include <QDir>

#include <set>

#include "core/base/progress.h"

namespace ql {
namespace {

constexpr std::int64_t kHashedAtOnce = 1 << 20;

/// Empty if it cannot be read.
std::string sha256OfFile(const Path& path) {
  QFile file(QString::fromStdString(path));
  if (!file.open(QIODevice::ReadOnly)) return {};
  QCryptographicHash hash(QCryptographicHash::Sha256);
  for (std::int64_t left = file.size(); left > 0;) {
    throwIfCancelled();
    const QByteArray part = file.read(std::min(left, kHashedAtOnce));
    if (part.isEmpty()) return {};
    hash.addData(part);
    left -= part.size();
  }
  return hash.result().toHex().toStdString();
}

std::int64_t bytesIn(const std::vector<Path>& files) {
  std::int64_t bytes = 0;
  for (const Path& file : files) bytes += QFileInfo(QString::fromStdString(file)).size();
  return bytes;
}

bool hasContent(const Path& path, SourceKind kind, const Fingerprint& content) {
  return !content.sha256.empty() && bytesIn(filesAt(path, kind)) == content.bytes &&
         fingerprintOf(path, kind) == content;
}

/// `candidate` or a file of its external data; empty if all is the same.
Path firstDifference(const SavedFile& file, SourceKind kind, const Path& candidate) {
  if (!hasContent(candidate, kind, file.content)) return candidate;
  for (const auto& [name, content] : file.external) {
    Path path = folderOf(candidate) + '/' + name;
    if (!hasContent(path, SourceKind::File, content)) return path;
  }
  return {};
}

}  // namespace

Fingerprint fingerprintOf(const Path& path, SourceKind kind) {
  const std::vector<Path> files = filesAt(path, kind);
  if (files.empty()) return {};
  // The names of samples give their order and their classes; those of a checkpoint's files say nothing.
  const bool named = kind == SourceKind::Inputs && isFolder(path);
  if (files.size() == 1 && !named) return {bytesIn(files), sha256OfFile(files[0])};
  const QDir folder(QString::fromStdString(absolutePathOf(path)));
  QCryptographicHash hash(QCryptographicHash::Sha256);
  for (const Path& file : files) {
    std::string line = sha256OfFile(file);
    if (line.empty()) return {};
    if (named)
      line += "  " + folder.relativeFilePath(QString::fromStdString(absolutePathOf(file))).toStdString();
    hash.addData(QByteArray::fromStdString(line + '\n'));
  }
  return {bytesIn(files), hash.result().toHex().toStdString()};
}

Path absolutePathOf(const Path& path) {
  if (path.empty()) return path;
  return QDir::cleanPath(QFileInfo(QString::fromStdString(path)).absoluteFilePath()).toStdString();
}

Whereabouts locate(const SavedFile& file, SourceKind kind, const Path& folder,
                   const std::vector<Path>& offered) {
  using enum Whereabouts::State;
  Whereabouts result{.path = file.path};
  std::set<Path> tried;
  const auto holdsIt = [&](const Path& given, bool isItsPlace) {
    const Path candidate = absolutePathOf(given);
    if (!tried.insert(candidate).second || filesAt(candidate, kind).empty()) return false;
    const Path difference = firstDifference(file, kind, candidate);
    if (difference.empty()) {
      result.state = candidate == file.path || isSameFile(candidate, file.path) ? Same : Moved;
      result.path = candidate;
    } else if (isItsPlace && result.state == Missing) {
      result = {Changed, candidate, difference};
    }
    return difference.empty();
  };
  const Path beside = file.relative.empty() ? file.path : folder + '/' + file.relative;
  if (holdsIt(beside, true) || holdsIt(file.path, true)) return result;
  for (const Path& path : offered) {
    if (holdsIt(path, false)) return result;
  }
  if (holdsIt(folder + '/' + fileNameOf(file.path), false) || kind == SourceKind::Checkpoint) return result;
  for (const Path& near : std::set{folder, folderOf(beside), folderOf(file.path)}) {
    for (const QFileInfo& entry : QDir(QString::fromStdString(near)).entryInfoList(QDir::Files, QDir::Name)) {
      if (entry.size() == file.content.bytes && holdsIt(entry.filePath().toStdString(), false)) return result;
    }
  }
  return result;
}

}  // namespace ql
