#include "core/base/piecewise_file.h"

#include <QFile>
#include <QSaveFile>

#include <cerrno>

#include "core/base/error.h"
#include "core/base/streams.h"

namespace ql {

PiecewiseContent inOnePiece(std::string content) {
  return [content = std::move(content)](const ByteSink& write) { write(content); };
}

std::string wholeOf(const PiecewiseContent& content) {
  std::string whole;
  content([&](std::string_view piece) { whole += piece; });
  return whole;
}

void writeFileInPieces(const Path& path, const PiecewiseContent& produce) {
  QSaveFile replacing(QString::fromStdString(path));
  QFile stream(QString::fromStdString(path));
  QFileDevice& file = isStream(path) ? static_cast<QFileDevice&>(stream) : replacing;
  const auto check = [&](bool succeeded, int cause = 0) {
    if (succeeded) return;
    fail("{}: cannot be written: {}", path,
         (cause != 0 ? qt_error_string(cause) : file.errorString()).toStdString());
  };
  check(file.open(QIODevice::WriteOnly));
  produce([&](std::string_view content) {
    // commit() takes no notice if what waits in the buffer does not fit, and Qt gives a short write no cause.
    errno = 0;
    const bool written = file.write(content.data(), content.size()) == std::ssize(content) && file.flush();
    check(written, errno);
  });
  check(stream.isOpen() || replacing.commit());
}

}  // namespace ql
