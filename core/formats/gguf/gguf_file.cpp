#include "core/formats/gguf/gguf_file.h"

#include <QFileInfo>
#include <QRegularExpression>

#include <array>
#include <cstring>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/tensor/convert.h"
#include "core/tensor/ggml_types.h"

namespace ql {
namespace {

constexpr std::uint32_t kGgufString = 8;
constexpr std::uint32_t kGgufArray = 9;
constexpr std::uint32_t kMostGgufAxes = 4;

/// Reads the header from front to back.
class HeaderCursor {
 public:
  explicit HeaderCursor(const OpenFile& file) : file_(file) {}

  std::int64_t position() const { return position_; }

  Bytes take(std::uint64_t count, std::int64_t itemBytes = 1) {
    requireRoom(count, itemBytes);
    const auto length = static_cast<std::int64_t>(count) * itemBytes;
    if (position_ + length > bufferStart_ + buffer_.size) {
      constexpr std::int64_t kReadAhead = 64 << 10;
      throwIfCancelled();
      buffer_ = file_.read(position_, std::max(length, std::min(kReadAhead, file_.size() - position_)));
      bufferStart_ = position_;
    }
    return buffer_.part(std::exchange(position_, position_ + length) - bufferStart_, length);
  }

  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data.get(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number<std::uint64_t>()).text()); }

  /// Throws unless so many items of at least that size can follow.
  void requireRoom(std::uint64_t count, std::int64_t itemBytes) const {
    require(count <= static_cast<std::uint64_t>((file_.size() - position_) / itemBytes),
            "the file is cut short or damaged: its header runs past the end, from byte {}", position_);
    require(position_ + static_cast<std::int64_t>(count) * itemBytes <= limits::kMetadataBytes,
            "the metadata is past the limit of {}", formatBytes(limits::kMetadataBytes));
  }

 private:
  const OpenFile& file_;
  Bytes buffer_;
  std::int64_t bufferStart_ = 0;
  std::int64_t position_ = 0;
};

Tensor readGgufNumbers(HeaderCursor& cursor, std::uint32_t code, std::uint64_t count) {
  using enum DType;
  constexpr std::array kTypes{UInt8, Int8, UInt16, Int16,  UInt32, Int32,  Float32,
                              UInt8, Bool, Bool,   UInt64, Int64,  Float64};
  require(code < kTypes.size() && kTypes[code] != Bool, "the type {} is not one that a value can have", code);
  const Bytes bytes = cursor.take(count, infoOf(kTypes[code]).storageBytes);
  return unpack(kTypes[code], {static_cast<std::int64_t>(count)}, Bytes::copyOf(bytes.text()));
}

decltype(GgufFile::Entry::value) readGgufValue(HeaderCursor& cursor) {
  const auto code = cursor.number<std::uint32_t>();
  if (code == kGgufString) return cursor.text();
  if (code != kGgufArray) return readGgufNumbers(cursor, code, 1).reshaped({});
  const auto itemCode = cursor.number<std::uint32_t>();
  const auto count = cursor.number<std::uint64_t>();
  if (itemCode != kGgufString) return readGgufNumbers(cursor, itemCode, count);
  cursor.requireRoom(count, sizeof(std::uint64_t));
  requireMemory(static_cast<std::int64_t>(count * sizeof(std::string)));
  std::vector<std::string> texts(count);
  for (std::string& text : texts) text = cursor.text();
  return texts;
}

GgufFile::TensorInfo readTensorInfo(HeaderCursor& cursor) {
  GgufFile::TensorInfo tensor{.name = cursor.text()};
  const auto rank = cursor.number<std::uint32_t>();
  require(rank <= kMostGgufAxes, "tensor '{}' has {} axes, and GGUF allows {}", tensor.name, rank,
          kMostGgufAxes);
  for (std::uint32_t axis = 0; axis < rank; ++axis)
    tensor.shape.insert(tensor.shape.begin(), cursor.number<std::int64_t>());
  if (rank == 0) tensor.shape = {1};
  tensor.type = cursor.number<std::uint32_t>();
  tensor.bytes.offset = cursor.number<std::int64_t>();
  return tensor;
}

const QRegularExpression& partNumbers() {
  static const QRegularExpression expression(R"(-(\d{5})(?=-of-\d{5}\.gguf\z))");
  return expression;
}

Path partNumbered(const Path& path, std::int64_t number) {
  return QString::fromStdString(path)
      .replace(partNumbers(), QString::fromStdString(fmt::format("-{:05}", number)))
      .toStdString();
}

}  // namespace

bool isGgufFile(const Path& path) { return !isFolder(path) && readFileStart(path, 4) == "GGUF"; }

GgufFile::GgufFile(const Path& path) : file_(std::make_shared<const OpenFile>(path)) {
  HeaderCursor cursor(*file_);
  require(cursor.take(4).text() == "GGUF", "this is not a GGUF file");
  const auto version = cursor.number<std::uint32_t>();
  if (version > 0 && (version & 0xFFFF) == 0) refuse("this GGUF file is big-endian, which is not supported");
  if (version != 2 && version != 3) refuse("version {} of GGUF is not supported", version);
  const auto tensorCount = cursor.number<std::uint64_t>();
  const auto entryCount = cursor.number<std::uint64_t>();
  require(std::max(tensorCount, entryCount) <= limits::kCheckpointVariables,
          "the file is damaged, or past the limit of {} tensors or keys", limits::kCheckpointVariables);
  for (std::uint64_t index = 0; index < entryCount; ++index) {
    const std::int64_t start = cursor.position();
    const std::string key = cursor.text();
    auto value = inContext(tr("key '{}'", key.substr(0, 100)), [&] { return readGgufValue(cursor); });
    const bool isNew =
        entries_.try_emplace(key, std::move(value), FileSpan{file_, start, cursor.position() - start}).second;
    require(isNew, "the key '{}' is there twice", key);
  }
  for (std::uint64_t index = 0; index < tensorCount; ++index) tensors_.push_back(readTensorInfo(cursor));
  placeTensors(cursor.position());
}

void GgufFile::placeTensors(std::int64_t headerEnd) {
  const std::int64_t step = alignment();
  require(step > 0 && step <= 1 << 20 && (step & (step - 1)) == 0,
          "the alignment {} is no small power of two", step);
  const std::int64_t start = (headerEnd + step - 1) / step * step;
  std::int64_t room = file_->size() - start;
  for (TensorInfo& tensor : tensors_) {
    const std::int64_t count =
        inContext(tr("tensor '{}'", tensor.name), [&] { return elementCount(tensor.shape); });
    const GgmlType* type = ggmlTypeOf(tensor.type);
    const std::int64_t size = type != nullptr ? type->bytesOf(count) : 0;
    // Tensors that shared their bytes could make endless work of a small file.
    room -= size;
    require(tensor.bytes.offset >= 0 && room >= 0 && tensor.bytes.offset <= file_->size() - start - size,
            "the file is cut short: it ends before the values of '{}'", tensor.name);
    tensor.bytes = {file_, start + tensor.bytes.offset, size};
  }
}

template <class T>
const T& GgufFile::valueOf(const std::string& key) const {
  require(has(key), "the key '{}' is missing", key);
  const T* value = std::get_if<T>(&entries_.at(key).value);
  require(value != nullptr, "the key '{}' has the wrong type", key);
  return *value;
}

std::int64_t GgufFile::whole(const std::string& key, std::optional<std::int64_t> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const auto& value = valueOf<Tensor>(key);
  require(value.rank() == 0 && isInteger(value.type()), "the key '{}' has the wrong type", key);
  return value.toInts()[0];
}

double GgufFile::real(const std::string& key, std::optional<double> fallback) const {
  if (fallback && !has(key)) return *fallback;
  require(valueOf<Tensor>(key).rank() == 0, "the key '{}' has the wrong type", key);
  return valueOf<Tensor>(key).item();
}

std::string GgufFile::text(const std::string& key) const { return has(key) ? valueOf<std::string>(key) : ""; }

const std::vector<std::string>& GgufFile::texts(const std::string& key) const {
  return valueOf<std::vector<std::string>>(key);
}

std::vector<double> GgufFile::numbers(const std::string& key) const {
  return valueOf<Tensor>(key).toDoubles();
}

GgufParts readGgufParts(const Path& path) {
  GgufFile given(path);
  const std::int64_t count = given.whole("split.count", 1);
  if (count <= 1) return {{path}, {std::move(given)}};
  require(count <= limits::kModelParts, "the model has more parts than the limit of {}", limits::kModelParts);
  require(partNumbers().match(QString::fromStdString(path)).hasMatch(),
          "this is one of {} parts, and the others are found by names that end like -00001-of-{:05}.gguf",
          count, count);
  GgufParts parts;
  for (std::int64_t number = 0; number < count; ++number) {
    const Path& part = parts.paths.emplace_back(partNumbered(path, number + 1));
    inContext(fileNameOf(part), [&] {
      require(parts.files.emplace_back(part).whole("split.no") == number, "this is not part {} of {}",
              number + 1, count);
    });
  }
  return parts;
}

Path firstGgufPart(const Path& path) {
  const Path first = partNumbered(path, 1);
  return QFileInfo::exists(QString::fromStdString(first)) && QFileInfo::exists(QString::fromStdString(path))
             ? first
             : path;
}

}  // namespace ql
