#include "core/formats/onnx/message_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <google/protobuf/message_lite.h>

#include <QFileInfo>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/memory.h"

namespace ql {
namespace {

namespace io = google::protobuf::io;

constexpr std::int64_t kPieceBytes = 256 << 10;
/// Far past our own nesting limit, so that it is the one to speak, and well within a thread's stack.
constexpr int kMessageDepth = 2048;

/// Each piece is read when the one before is used up, so that the file is never held beside its message.
class FilePieces : public io::ZeroCopyInputStream {
 public:
  explicit FilePieces(Path path) : path_(std::move(path)), size_(sizeOfFile(path_)) {}

  bool Next(const void** data, int* size) override {
    piece_ = readFile(path_, offset_, std::min(kPieceBytes, size_ - offset_));
    offset_ += piece_.size;
    *data = piece_.data.get();
    *size = static_cast<int>(piece_.size);
    return piece_.size > 0;
  }
  void BackUp(int count) override { offset_ -= count; }
  bool Skip(int count) override {
    const bool fits = count <= size_ - offset_;
    offset_ = std::min(offset_ + count, size_);
    return fits;
  }
  std::int64_t ByteCount() const override { return offset_; }

 private:
  Path path_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
  Bytes piece_;
};

}  // namespace

std::int64_t sizeOfFile(const Path& path) { return QFileInfo(QString::fromStdString(path)).size(); }

bool parseMessageFile(const Path& path, google::protobuf::MessageLite& message) {
  require(sizeOfFile(path) < INT32_MAX,
          "an ONNX file holds at most 2 GiB; larger weights go in external data");
  requireMemory(sizeOfFile(path));
  FilePieces pieces(path);
  io::CodedInputStream coded(&pieces);
  coded.SetRecursionLimit(kMessageDepth);
  return message.ParseFromCodedStream(&coded) && coded.ConsumedEntireMessage();
}

}  // namespace ql
