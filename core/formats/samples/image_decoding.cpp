#include "core/formats/samples/image_decoding.h"

#include <QFileInfo>
#include <QImage>
#include <QImageReader>
#include <QtEndian>

#include <mutex>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/formats/samples/sample_files.h"

namespace ql {
namespace {

/// Qt's decoded picture, and its copy in one pixel format.
constexpr std::int64_t kDecodingBytesPerPixel = 8;

/// The marker that ends a JPEG cannot occur in its coded pixels, but its thumbnail has one too.
bool jpegHasItsEnd(std::string_view bytes) {
  constexpr char kStartOfScan = '\xDA';
  std::size_t at = 2;
  while (at + 4 <= bytes.size() && bytes[at] == '\xFF' && bytes[at + 1] != kStartOfScan)
    at += bytes[at + 1] == '\xFF' ? 1 : 2 + qFromBigEndian<std::uint16_t>(bytes.data() + at + 2);
  return bytes.find("\xFF\xD9", at) != std::string_view::npos;
}

/// Qt fills the missing part of a JPEG with grey, and says nothing.
bool isCutShort(const Path& path, const QByteArray& format) {
  constexpr std::int64_t kTailBytes = 12;
  const std::int64_t size = QFileInfo(QString::fromStdString(path)).size();
  const Bytes tail = readFile(path, std::max<std::int64_t>(size - kTailBytes, 0));
  if (format == "jpeg") return !tail.text().ends_with("\xFF\xD9") && !jpegHasItsEnd(readFile(path).text());
  if (format == "png") {
    return tail.text().find("IEND") == std::string_view::npos &&
           readFile(path).text().rfind("IEND") == std::string_view::npos;
  }
  return format == "webp" && qFromLittleEndian<std::uint32_t>(readFile(path, 4, 4).data.get()) > size - 8;
}

void openImage(QImageReader& reader, const Path& path) {
  // Qt's own cap refuses a phone's photo. The memory limit takes its place.
  static std::once_flag lifted;
  std::call_once(lifted, QImageReader::setAllocationLimit, 0);

  const std::string start = readFileStart(path, 8);
  require(!start.empty(), "this file is empty");
  reader.setFileName(QString::fromStdString(path));
  reader.setDecideFormatFromContent(true);
  reader.setAutoTransform(true);
  const QByteArray format = reader.format();
  // Vector formats would need fonts and a display.
  if (!isImageSuffix(format.toStdString())) {
    require(!start.ends_with("ftyp"), "HEIC and AVIF pictures cannot be read; convert them to JPEG or PNG");
    fail("this is not an image in a format that can be read, such as PNG, JPEG, WebP or TIFF");
  }
  require(!isCutShort(path, format), "this picture is cut short, as an unfinished download is");
  const QSize size = reader.size();
  require(!size.isEmpty(), "this picture is damaged: its size cannot be read");
  const std::int64_t area = std::int64_t{size.width()} * size.height();
  requireMemory(std::min(area, INT64_MAX / kDecodingBytesPerPixel) * kDecodingBytesPerPixel);
}

}  // namespace

void checkImageFile(const Path& path) {
  QImageReader reader;
  openImage(reader, path);
}

Tensor decodeImage(const Path& path, std::int64_t channels, bool bgr) {
  QImageReader reader;
  openImage(reader, path);
  const QImage image = reader.read().convertToFormat(QImage::Format_ARGB32);
  if (image.isNull()) fail("the image cannot be read: {}", reader.errorString().toStdString());
  Tensor pixels(DType::UInt8, {image.height(), image.width(), channels});
  std::uint8_t* target = pixels.mutableValues<std::uint8_t>().data();
  for (int row = 0; row < image.height(); ++row) {
    for (const QRgb color :
         std::span(reinterpret_cast<const QRgb*>(image.constScanLine(row)), image.width())) {
      if (channels == 1) {
        *target++ =
            (299 * qRed(color) + 587 * qGreen(color) + 114 * qBlue(color) + 500) / 1000;  // ITU-R 601.
        continue;
      }
      *target++ = bgr ? qBlue(color) : qRed(color);
      *target++ = qGreen(color);
      *target++ = bgr ? qRed(color) : qBlue(color);
    }
  }
  return pixels;
}

}  // namespace ql
