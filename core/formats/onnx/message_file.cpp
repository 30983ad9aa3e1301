#include "core/formats/onnx/message_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message_lite.h>

#include <QFileInfo>

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/memory.h"

namespace ql {
namespace {

namespace io = google::protobuf::io;

constexpr int kPieceBytes = 1 << 20;
/// Far past our own nesting limit, so that it is the one to speak, and well within a thread's stack.
constexpr int kMessageDepth = 2048;

class FilePieces : public io::CopyingInputStream {
 public:
  explicit FilePieces(Path path) : path_(std::move(path)), size_(sizeOfFile(path_)) {}

  int Read(void* buffer, int wanted) override {
    const Bytes piece = readFile(path_, offset_, std::min<std::int64_t>(wanted, size_ - offset_));
    std::memcpy(buffer, piece.data.get(), piece.size);
    offset_ += piece.size;
    return static_cast<int>(piece.size);
  }

 private:
  Path path_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
};

}  // namespace

std::int64_t sizeOfFile(const Path& path) { return QFileInfo(QString::fromStdString(path)).size(); }

bool parseMessageFile(const Path& path, google::protobuf::MessageLite& message) {
  require(sizeOfFile(path) < INT32_MAX,
          "an ONNX file holds at most 2 GiB; larger weights go in external data");
  requireMemory(sizeOfFile(path));
  FilePieces pieces(path);
  io::CopyingInputStreamAdaptor stream(&pieces, kPieceBytes);
  io::CodedInputStream coded(&stream);
  coded.SetRecursionLimit(kMessageDepth);
  return message.ParseFromCodedStream(&coded) && coded.ConsumedEntireMessage();
}

}  // namespace ql
