#include "core/formats/dumps/dump_formats.h"

#include <QDirIterator>

#include <algorithm>
#include <charconv>

#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/tensor/convert.h"

namespace ql {

bool DumpFiles::anyMatches(const QRegularExpression& pattern) const {
  return inFolder && std::ranges::any_of(
                         files, [&](const DumpFile& file) { return pattern.match(file.tail).hasMatch(); });
}

DumpFiles listDumpFiles(const Path& path, std::size_t most) {
  constexpr std::int64_t kStartBytes = 4096;
  constexpr int kFoldersAbove = 2;
  DumpFiles found{.path = path, .inFolder = isFolder(path)};
  const QString given = QDir::cleanPath(QString::fromStdString(path));
  if (found.inFolder) {
    const QString above = QDir::cleanPath(QFileInfo(given).absoluteFilePath()).section('/', -kFoldersAbove);
    for (QDirIterator entry(given, QDir::Files, QDirIterator::Subdirectories);
         entry.hasNext() && found.files.size() < most;) {
      throwIfCancelled();
      const QString file = entry.next();
      const QString relative =
          QDir(QFileInfo(given).absoluteFilePath()).relativeFilePath(entry.fileInfo().absoluteFilePath());
      found.files.push_back({file.toStdString(), relative, '/' + above + '/' + relative});
    }
    std::ranges::sort(found.files, {}, &DumpFile::relative);
  } else {
    found.files.push_back({path, QFileInfo(given).fileName(), '/' + QFileInfo(given).fileName()});
  }
  if (!found.files.empty()) found.start = readFileStart(found.files[0].path, kStartBytes);
  return found;
}

void DumpRuns::add(std::int64_t number, const std::string& label, DumpedTensor tensor) {
  runs_[number].first = label;
  runs_[number].second.push_back(std::move(tensor));
}

Dump DumpRuns::finish(Dump dump) {
  for (auto& [number, run] : runs_)
    dump.runs.emplace_back(number, DumpRun{run.first, [tensors = std::move(run.second)] { return tensors; }});
  return dump;
}

std::int64_t runNumberOf(const QString& digits) {
  bool valid = false;
  const std::int64_t number = digits.toLongLong(&valid);
  require(valid && number < limits::kSamples, "run {} is past the limit of {} samples", digits.toStdString(),
          limits::kSamples);
  return number;
}

std::vector<std::string> namesWithout(QString name, const QRegularExpression& marks) {
  std::vector<std::string> names{name.toStdString()};
  for (auto mark = marks.match(name); mark.capturedLength() > 0; mark = marks.match(name))
    names.push_back(name.remove(mark.capturedStart(), mark.capturedLength()).toStdString());
  return names;
}

QStringList linesOfDumpFile(const Path& path) {
  const Bytes bytes = inContext(path, [&] { return readFile(path); });
  return QString::fromUtf8(QByteArrayView(bytes.text())).remove('\r').split('\n', Qt::SkipEmptyParts);
}

DumpedTensor rawDumpedTensor(const Path& path, std::vector<DType> types, std::optional<Shape> shape) {
  const auto read = [path, shape = std::move(shape)](DType type) {
    return inContext(path, [&] {
      const Bytes bytes = readFile(path);
      const std::int64_t width = packedByteSize(type, 1);
      require(bytes.size > 0 && bytes.size % width == 0, "{} bytes are no whole number of {} values",
              bytes.size, nameOf(type));
      return unpack(type, shape.value_or(Shape{bytes.size / width}), bytes);
    });
  };
  return {.types = std::move(types), .read = read};
}

DumpedTensor textDumpedTensor(const Path& path, DType type) {
  const auto read = [path, type](DType /*stated*/) {
    return inContext(path, [&] {
      constexpr std::string_view kSpace = " \t\r\n";
      const Bytes bytes = readFile(path);
      requireMemory(4 * bytes.size);
      const std::string_view text = bytes.text();
      std::vector<float> values;
      for (std::size_t at = text.find_first_not_of(kSpace); at != std::string_view::npos;) {
        const auto [end, error] =
            std::from_chars(&text[at], text.data() + text.size(), values.emplace_back());
        require(error == std::errc(), "value {} is not a number", values.size());
        at = text.find_first_not_of(kSpace, end - text.data());
      }
      return cast(Tensor::list(values), type);
    });
  };
  return {.read = read};
}

DumpedTensor npyDumpedTensor(const Path& path) {
  return {.read = [path](DType /*stated*/) { return openArrays(path).front().read(); }};
}

DumpedTensor storedDumpedTensor(const StoredArray& array) {
  return {.label = array.name(), .names = {array.name()}, .read = [array](DType /*stated*/) {
            return array.read();
          }};
}

}  // namespace ql
