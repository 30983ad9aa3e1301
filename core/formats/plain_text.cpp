#include "core/formats/plain_text.h"

#include <QString>
#include <QTextStream>

#include "core/base/error.h"
#include "core/formats/samples/zip_archive.h"

namespace ql {

std::string readPlainText(const Path& path) {
  const Bytes bytes = readFile(path);
  require(!bytes.text().starts_with(kZipMagic) && !bytes.text().starts_with("\xD0\xCF\x11\xE0"),
          "this is a workbook or an archive, not text. Save it as CSV or text, in UTF-8");
  QString text = QTextStream(QByteArrayView(bytes.text()).toByteArray()).readAll();
  text.replace("\r\n", "\n").replace('\r', '\n');
  for (const QChar sign : {QChar(QChar::ReplacementCharacter), QChar(QChar::Null)}) {
    if (const qsizetype at = text.indexOf(sign); at >= 0) {
      fail("line {} is not valid UTF-8. Save the file in that encoding, which Excel calls \"CSV UTF-8\"",
           text.left(at).count('\n') + 1);
    }
  }
  return text.toStdString();
}

}  // namespace ql
