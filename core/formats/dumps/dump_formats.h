#pragma once

#include <QRegularExpression>

#include <map>
#include <optional>

#include "core/base/error.h"
#include "core/formats/dumps/dump.h"
#include "core/formats/samples/array_file.h"

namespace ql {

struct DumpFile {
  Path path;
  QString relative;  ///< To the folder that was given; the file's name if it was given itself.
  /// The same below the last few folders of the whole path, since any folder of a dump may be given.
  QString tail;
};

struct DumpFiles {
  Path path;
  bool inFolder = false;
  std::vector<DumpFile> files;  ///< In alphabetical order.
  std::string start;            ///< The first bytes of the first file.

  bool anyMatches(const QRegularExpression& pattern) const;
};

/// A new one is a file in this folder, and a row in dump.cpp.
struct DumpFormat {
  bool (*recognizes)(const DumpFiles&);
  Dump (*read)(const DumpFiles&);
  bool showsTool = true;  ///< False where a set of inputs may look the same.
};

DumpFormat decentQFormat();
DumpFormat plainDumpFormat();
DumpFormat polygraphyFormat();
DumpFormat qnnFormat();
DumpFormat rknnFormat();
DumpFormat stEdgeAiFormat();
DumpFormat tidlFormat();
DumpFormat trtexecJsonFormat();
DumpFormat trtexecRawFormat();
DumpFormat vitisBoardFormat();
DumpFormat xdputilFormat();

/// What --save-inputs wrote.
DumpFormat polygraphyInputsFormat();

// What the formats share.

/// At most `most` files. Throws if the path cannot be read.
DumpFiles listDumpFiles(const Path& path, std::size_t most = SIZE_MAX);

/// Gathers tensors into runs.
class DumpRuns {
 public:
  void add(std::int64_t number, const std::string& label, DumpedTensor tensor);
  Dump finish(Dump dump);

 private:
  std::map<std::int64_t, std::pair<std::string, std::vector<DumpedTensor>>> runs_;
};

/// Throws if the digits are no number that a run can have.
std::int64_t runNumberOf(const QString& digits);
/// The name, then what is left as each match of `marks` is cut from it in turn.
std::vector<std::string> namesWithout(QString name, const QRegularExpression& marks);
QStringList linesOfDumpFile(const Path& path);

/// Bare little-endian values. With a shape, there must be just so many.
DumpedTensor rawDumpedTensor(const Path& path, std::vector<DType> types, std::optional<Shape> shape = {});
/// Decimal numbers between white space.
DumpedTensor textDumpedTensor(const Path& path, DType type);
DumpedTensor npyDumpedTensor(const Path& path);
DumpedTensor storedDumpedTensor(const StoredArray& array);

}  // namespace ql
