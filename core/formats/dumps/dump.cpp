#include "core/formats/dumps/dump.h"

#include <algorithm>
#include <cctype>

#include "core/formats/dumps/dump_formats.h"
#include "core/formats/mistaken_file.h"

namespace ql {
namespace {

/// A folder of a million pictures must not be walked to find that it is no dump.
constexpr std::size_t kFilesToRecognize = 5000;

/// Those with the surest signs come first.
const DumpFormat* dumpFormatOf(const DumpFiles& files) {
  static const std::array kFormats{polygraphyFormat(), trtexecJsonFormat(), trtexecRawFormat(),
                                   stEdgeAiFormat(),   qnnFormat(),         decentQFormat(),
                                   rknnFormat(),       tidlFormat(),        vitisBoardFormat(),
                                   xdputilFormat(),    plainDumpFormat()};
  const auto* found =
      std::ranges::find_if(kFormats, [&](const DumpFormat& format) { return format.recognizes(files); });
  return found == kFormats.end() ? nullptr : found;
}

const DumpFormat* recognizeDump(const Path& path) {
  try {
    return dumpFormatOf(listDumpFiles(path, kFilesToRecognize));
  } catch (const Error&) {
    return nullptr;  // Whatever reads it next meets the same trouble, and tells it.
  }
}

}  // namespace

bool isToolsDump(const Path& path) {
  const DumpFormat* format = recognizeDump(path);
  return format != nullptr && format->showsTool;
}

bool mayBeDump(const Path& path) { return recognizeDump(path) != nullptr; }

Dump readDump(const Path& path) {
  return inContext(path, [&] {
    if (!isFolder(path)) rejectFailedDownload(path);
    const DumpFiles files = listDumpFiles(path);
    const DumpFormat* format = dumpFormatOf(files);
    require(format != nullptr || !polygraphyInputsFormat().recognizes(files),
            "these are the inputs that Polygraphy saved. Give them as --inputs");
    require(
        format != nullptr,
        "this is no dump that QuantLens can read. It can be a tool's own folder or JSON file, an .npz, or "
        "a folder of .npy, .raw or .bin files that are named after tensors");
    Dump dump = format->read(files);
    require(!dump.runs.empty(), "this dump holds no tensor");
    dump.path = path;
    return dump;
  });
}

std::vector<Path> filesOfDump(const Path& folder) {
  std::vector<Path> paths;
  for (const DumpFile& file : listDumpFiles(folder).files) {
    // A report or a saved comparison may be put into the folder without changing the dump.
    static const QRegularExpression kRead(R"((\.(npy|npz|raw|bin|txt|y|tensorproto)|/\d+\.json)$)");
    if (kRead.match(file.tail).hasMatch()) paths.push_back(file.path);
  }
  return paths;
}

std::string looseNameOf(std::string_view name) {
  std::string loose;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '(') ++depth;
    // Bytes above ASCII are kept, or all names in another script would be alike.
    const auto byte = static_cast<unsigned char>(letter);
    if (depth == 0 && (byte >= 0x80 || std::isalnum(byte) != 0)) {
      loose += letter;
    } else if (!loose.empty() && loose.back() != '_') {
      loose += '_';
    }
    if (letter == ')' && depth > 0) --depth;
  }
  if (loose.ends_with('_')) loose.pop_back();
  return loose;
}

}  // namespace ql
