#include "core/formats/scales/side_file.h"

#include <QFileInfo>

#include "core/formats/mistaken_file.h"
#include "core/formats/scales/side_formats.h"

namespace ql {
namespace {

/// Those with the surest signature come first.
const std::vector<SideFormat>& sideFormats() {
  static const std::vector<SideFormat> all{tensorRtCacheFormat(),   aimetOnnxLikeFormat(), aimetListsFormat(),
                                           encodingsByNameFormat(), ppqFormat(),           ppqRangesFormat(),
                                           vitisQuantInfoFormat(),  ortJsonFormat(),       ncnnTableFormat(),
                                           ortFlatBufferFormat(),   ortCacheFormat()};
  return all;
}

/// A model or an array must not be read whole to find that it is none.
bool mayBeSideFile(const Path& path) {
  constexpr std::int64_t kLargestBinaryBytes = 16 << 20;
  const QFileInfo file(QString::fromStdString(path));
  if (!file.isFile()) return false;
  const std::string start = readFileStart(path, 256);
  const bool isText = std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t'; });
  return isText || (file.size() < kLargestBinaryBytes && start.find("TFL3") != 4);
}

/// Calls `use(format, content)`, with a null format if none fits.
template <class Use>
auto withSideContent(const Path& path, const Use& use) {
  const Bytes bytes = readFile(path);
  SideContent content{bytes.text()};
  if (content.text.starts_with("\xEF\xBB\xBF")) content.text.remove_prefix(3);
  if (jsonOpeningOf(content.text) == '{') content.json = parseForeignJson(content.text);
  const auto found =
      std::ranges::find_if(sideFormats(), [&](const SideFormat& each) { return each.recognizes(content); });
  return use(found == sideFormats().end() ? nullptr : &*found, content);
}

const SideFormat& requireSideFormat(const SideFormat* format) {
  require(format != nullptr, "this is no file of scales that QuantLens can read");
  return *format;
}

}  // namespace

bool isSideFile(const Path& path) {
  // One that is damaged still goes to the reader, which says how.
  if (path.ends_with(".encodings") && QFileInfo(QString::fromStdString(path)).isFile()) return true;
  try {
    return mayBeSideFile(path) && withSideContent(path, [](const SideFormat* format, const SideContent&) {
             return format != nullptr;
           });
  } catch (const Error&) {
    return false;  // Whatever reads it next meets the same trouble, and tells it.
  }
}

SideFile readSideFile(const Path& path) {
  return inJson(path, [&] {
    rejectFailedDownload(path);
    SideFile file = withSideContent(path, [](const SideFormat* format, const SideContent& content) {
      return requireSideFormat(format).read(content);
    });
    require(!file.entries.empty(), "this file of scales lists no tensor");
    return file;
  });
}

Path sideFileBeside(const Path& model) {
  const std::size_t dot = fileNameOf(model).rfind('.');
  const Path stem =
      dot == std::string::npos ? model : model.substr(0, model.size() - fileNameOf(model).size() + dot);
  for (const char* suffix : {".encodings", ".encodings.json", ".json", ".table", ".cache"}) {
    if (isSideFile(stem + suffix)) return stem + suffix;
  }
  return {};
}

std::string rewriteSideFile(const Path& path, const std::vector<ScaleEntry>& changed) {
  return inJson(path, [&] {
    return withSideContent(path, [&](const SideFormat* format, const SideContent& content) {
      if (requireSideFormat(format).rewrite == nullptr)
        refuse("only AIMET encodings, QNN overrides and TensorRT caches can be written");
      return format->rewrite(content, changed);
    });
  });
}

}  // namespace ql
