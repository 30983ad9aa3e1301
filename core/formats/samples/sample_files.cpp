#include "core/formats/samples/sample_files.h"

#include <QDir>
#include <QRegularExpression>

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/formats/samples/array_file.h"
#include "core/formats/samples/zip_archive.h"

namespace ql {
namespace {

constexpr int kFolderDepth = 3;

std::optional<SampleKind> kindByName(const QFileInfo& file) {
  static const QRegularExpression onnxTensor("^input_[0-9]+\\.pb$",
                                             QRegularExpression::CaseInsensitiveOption);
  const std::string suffix = file.suffix().toLower().toStdString();
  if (suffix == "npy" || suffix == "npz") return SampleKind::Arrays;
  if (suffix == "bin" || suffix == "raw") return SampleKind::Raw;
  if (isImageSuffix(suffix)) return SampleKind::Images;
  static const QStringList kSounds{"wav",  "flac", "ogg", "oga", "opus", "mp3", "aif",
                                   "aiff", "au",   "caf", "sph", "m4a",  "aac"};
  if (kSounds.contains(file.suffix(), Qt::CaseInsensitive)) return SampleKind::Sounds;
  if (onnxTensor.match(file.fileName()).hasMatch()) return SampleKind::OnnxTensors;
  return std::nullopt;
}

std::optional<SampleKind> kindOfFile(const Path& path) {
  const std::string start = readFileStart(path, kNpyPreambleBytes);
  const std::optional<SampleKind> named = kindByName(QFileInfo(QString::fromStdString(path)));
  if (named == SampleKind::Arrays || isArrayFile(path)) return SampleKind::Arrays;
  if (start.starts_with(kZipMagic)) return std::nullopt;  // Such as pytorch_model.bin.
  if (start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8\xFF")) return SampleKind::Images;
  if (start.starts_with("RIFF") && start.ends_with("WEBP")) return SampleKind::Images;
  if (start.starts_with("RIFF") && start.ends_with("WAVE")) return SampleKind::Sounds;
  return named;
}

/// Stops, and returns false, once `visit` returns false.
bool forEachFile(const QDir& folder, const std::string& prefix, int depth,
                 const std::function<bool(const QFileInfo&, const std::string&)>& visit) {
  throwIfCancelled();
  for (const QFileInfo& entry :
       folder.entryInfoList(QDir::Files | QDir::Dirs | QDir::NoDotAndDotDot, QDir::NoSort)) {
    if (entry.fileName().startsWith('.') || entry.fileName() == "__MACOSX") continue;
    const std::string name = prefix + entry.fileName().toStdString();
    if (!entry.isDir()) {
      if (!visit(entry, name)) return false;
      continue;
    }
    const bool leadsBack =
        entry.isSymLink() && (folder.canonicalPath() + '/').startsWith(entry.canonicalFilePath() + '/');
    if (depth < kFolderDepth && !leadsBack && !forEachFile(entry.filePath(), name + '/', depth + 1, visit))
      return false;
  }
  return true;
}

/// Pads each number, so that comparing text compares numbers.
std::string naturalKey(const std::string& name) {
  constexpr std::size_t kDigits = 20;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(kDigits - std::min(digits, kDigits), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key + '\0' + name;
}

}  // namespace

SampleFiles findSampleFiles(const Path& path, const Path& labels) {
  if (!isFolder(path)) {
    const std::optional<SampleKind> kind = kindOfFile(path);
    if (!kind) return {};
    const std::string name = fileNameOf(path);
    return {.kind = *kind, .folder = path.substr(0, path.size() - name.size()), .names = {name}};
  }
  std::map<SampleKind, std::map<std::string, std::string>> found;
  std::vector<std::string> labelArrays;
  forEachFile(QString::fromStdString(path), {}, 0, [&](const QFileInfo& file, const std::string& name) {
    const std::optional<SampleKind> kind = kindByName(file);
    const bool holdsLabels =
        kind == SampleKind::Arrays &&
        (isLabelsName(stemOf(name)) || isSameFile(file.filePath().toStdString(), labels));
    if (holdsLabels) labelArrays.push_back(name);
    if (kind && !holdsLabels) found[*kind].emplace(naturalKey(name), name);
    return true;
  });
  const auto most =
      std::ranges::max_element(found, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == found.end()) return {};
  SampleFiles files{.kind = most->first, .folder = path.ends_with('/') ? path : path + '/'};
  for (auto& [kind, names] : found) {
    for (auto& entry : names)
      (kind == files.kind ? files.names : files.otherKinds).push_back(std::move(entry.second));
  }
  files.labelArrays = std::move(labelArrays);
  return files;
}

InputNotices noticesOfOtherKinds(const SampleFiles& files) {
  if (files.otherKinds.empty()) return {};
  return {{tr("Only the folder's most common kind of file is read. Files of other kinds: {}, such as {}.",
              files.otherKinds.size(), files.otherKinds[0])}};
}

bool hasSampleFiles(const Path& path) {
  if (!isFolder(path)) return kindOfFile(path).has_value();
  return !forEachFile(QString::fromStdString(path), {}, 0,
                      [](const QFileInfo& file, const std::string&) { return !kindByName(file); });
}

bool isImageSuffix(std::string_view suffix) {
  constexpr auto kSuffixes = std::to_array<std::string_view>(
      {"png", "jpg", "jpeg", "jpe", "jfif", "jif",  "pjpeg", "pjp",  "bmp",  "dib", "gif", "ppm",
       "pgm", "pbm", "pnm",  "tif", "tiff", "webp", "heic",  "heif", "avif", "jxl", "jp2"});
  return std::ranges::find(kSuffixes, suffix) != kSuffixes.end();
}

bool isLabelsName(std::string_view name) {
  static const QRegularExpression kName(
      "^((test|val|valid|eval|calib|true|gt)_)?(labels?|targets?|ys?)(_(test|val|valid|eval|calib|true))?$",
      QRegularExpression::CaseInsensitiveOption);
  return kName.match(QString::fromStdString(std::string(name))).hasMatch();
}

std::string shortNameOf(const Path& path) {
  return QFileInfo(QDir::cleanPath(QFileInfo(QString::fromStdString(path)).absoluteFilePath()))
      .fileName()
      .toStdString();
}

std::string parentOf(const std::string& name) {
  const std::size_t slash = name.rfind('/');
  return slash == std::string::npos ? std::string() : name.substr(0, slash);
}

std::string stemOf(const std::string& name) {
  const std::string file = name.substr(name.rfind('/') + 1);
  return file.substr(0, file.rfind('.'));
}

}  // namespace ql
