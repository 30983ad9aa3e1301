#include "core/formats/onnx/message_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <onnx/onnx_pb.h>

#include <QFileInfo>

#include <algorithm>

#include <atomic>
#include <functional>
#include "core/base/crew.h"
#include "core/base/error.h"
#include "core/base/memory.h"

namespace ql {
namespace {

namespace io = google::protobuf::io;

constexpr std::int64_t kPieceBytes = 256 << 10;
constexpr std::int64_t kSkimmedBytes = 16 << 10;
constexpr std::int64_t kBytesForAThread = 1 << 20;
/// Protobuf reserves no more for a field. A longer one grows, and leaves that first block behind in the heap.
constexpr std::int64_t kBytesReserved = 50'000'000;
/// Far past our own nesting limit, so that it is the one to speak, and well within a thread's stack.
constexpr int kMessageDepth = 2048;

struct Stretch {
  std::int64_t start;
  std::int64_t end;
};

/// Each piece is read when the one before is used up, so that the file is never held beside its message.
class FilePieces : public io::ZeroCopyInputStream {
 public:
  FilePieces(Path path, Stretch stretch, std::int64_t pieceBytes)
      : path_(std::move(path)), stretch_(stretch), pieceBytes_(pieceBytes), offset_(stretch.start) {}

  bool Next(const void** data, int* size) override {
    piece_ = readFile(path_, offset_, std::min(pieceBytes_, stretch_.end - offset_));
    offset_ += piece_.size;
    *data = piece_.data.get();
    *size = static_cast<int>(piece_.size);
    return piece_.size > 0;
  }
  void BackUp(int count) override { offset_ -= count; }
  bool Skip(int count) override {
    const bool fits = count <= stretch_.end - offset_;
    offset_ = std::min(offset_ + count, stretch_.end);
    return fits;
  }
  std::int64_t ByteCount() const override { return offset_ - stretch_.start; }

 private:
  Path path_;
  Stretch stretch_;
  std::int64_t pieceBytes_;
  std::int64_t offset_;
  Bytes piece_;
};

bool mergeStretch(const Path& path, Stretch stretch, google::protobuf::MessageLite& message) {
  FilePieces pieces(path, stretch, kPieceBytes);
  io::CodedInputStream coded(&pieces);
  coded.SetRecursionLimit(kMessageDepth);
  return message.MergeFromCodedStream(&coded) && coded.ConsumedEntireMessage();
}

/// Calls `visit(number, field, content)` for the fields that hold bytes or messages, until it meets one that
/// is damaged or of no kind that a model or a graph has. Those are left to the parser.
void forEachLongField(const Path& path, Stretch message,
                      const std::function<void(int, Stretch, Stretch)>& visit) {
  constexpr std::uint32_t kNumber = 0;
  constexpr std::uint32_t kBytes = 2;
  FilePieces pieces(path, message, kSkimmedBytes);
  io::CodedInputStream coded(&pieces);
  const auto here = [&] { return message.start + coded.CurrentPosition(); };
  for (std::int64_t start = here(); const std::uint32_t tag = coded.ReadTag(); start = here()) {
    std::uint64_t value = 0;
    if (((tag & 7) != kNumber && (tag & 7) != kBytes) || !coded.ReadVarint64(&value)) return;
    if ((tag & 7) == kNumber) continue;
    const std::int64_t content = here();
    if (value > message.end - content || !coded.Skip(static_cast<int>(value))) return;
    visit(static_cast<int>(tag >> 3), {start, here()}, {content, here()});
  }
}

template <class Item>
void moveItems(google::protobuf::RepeatedPtrField<Item>& from, google::protobuf::RepeatedPtrField<Item>& to) {
  std::vector<Item*> items(from.size());
  from.ExtractSubrange(0, from.size(), items.data());
  for (Item* item : items) to.AddAllocated(item);
}

/// A message that is cut between two fields is the merger of its parts.
bool mergeGraph(const Path& path, Stretch whole, onnx::GraphProto& graph) {
  std::vector<std::int64_t> cuts{whole.start};
  std::int64_t longest = 0;
  forEachLongField(path, whole, [&](int /*number*/, Stretch field, Stretch /*content*/) {
    if (field.end - cuts.back() >= kBytesForAThread) cuts.push_back(field.end);
    longest = std::max(longest, field.end - field.start);
  });
  cuts.push_back(whole.end);
  std::vector<onnx::GraphProto> parts(cuts.size() - 1);
  std::atomic<bool> parsed = true;
  forEachTask(std::ssize(parts), [&](std::int64_t index) {
    if (!mergeStretch(path, {cuts[index], cuts[index + 1]}, parts[index])) parsed = false;
  });
  for (onnx::GraphProto& part : parts) {
    // Merging would copy the weights.
    moveItems(*part.mutable_node(), *graph.mutable_node());
    moveItems(*part.mutable_initializer(), *graph.mutable_initializer());
    graph.MergeFrom(part);
  }
  if (longest > kBytesReserved) releaseSpareMemory();
  return parsed;
}

Stretch wholeFile(const Path& path) {
  const std::int64_t size = sizeOfFile(path);
  require(size < INT32_MAX, "an ONNX file holds at most 2 GiB; larger weights go in external data");
  requireMemory(size);
  return {0, size};
}

}  // namespace

std::int64_t sizeOfFile(const Path& path) { return QFileInfo(QString::fromStdString(path)).size(); }

bool parseMessageFile(const Path& path, google::protobuf::MessageLite& message) {
  return mergeStretch(path, wholeFile(path), message);
}

bool parseModelFile(const Path& path, onnx::ModelProto& model) {
  const Stretch whole = wholeFile(path);
  std::int64_t done = 0;
  bool parsed = true;
  forEachLongField(path, whole, [&](int number, Stretch field, Stretch content) {
    if (number != onnx::ModelProto::kGraphFieldNumber || content.end - content.start < kBytesForAThread)
      return;
    parsed = parsed && mergeStretch(path, {done, field.start}, model) &&
             mergeGraph(path, content, *model.mutable_graph());
    done = field.end;
  });
  return parsed && mergeStretch(path, {done, whole.end}, model);
}

}  // namespace ql
