#include "core/formats/gguf/write_gguf.h"

#include <algorithm>
#include <ranges>

#include "core/base/error.h"
#include "core/base/piecewise_file.h"
#include "core/tensor/ggml_encoding.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

constexpr std::uint32_t kGgufVersionWritten = 3;
constexpr std::int64_t kBytesCopiedAtOnce = 4 << 20;

template <class T>
void appendNumber(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::int64_t copyBytes(const FileSpan& span, const ByteSink& write) {
  for (std::int64_t done = 0; done < span.size; done += kBytesCopiedAtOnce) {
    throwIfCancelled();
    write(span.file->read(span.offset + done, std::min(kBytesCopiedAtOnce, span.size - done)).text());
  }
  return span.size;
}

std::int64_t writeRounded(const GgufCopier::Replacement& replacement, const ByteSink& write) {
  std::string blocks;
  forEachRunOfRows(replacement.values, [&](std::int64_t first, std::int64_t count) {
    const Tensor rows = rowsOf(replacement.values, first, count);
    blocks.resize(replacement.type->bytesOf(rows.size()));
    encodeBlocks(*replacement.type, rows.values<float>(), reinterpret_cast<std::uint8_t*>(blocks.data()));
    write(blocks);
  });
  return replacement.type->bytesOf(replacement.values.size());
}

}  // namespace

GgufCopier::GgufCopier(const Path& source) {
  inContext(source, [&] {
    const GgufParts parts = readGgufParts(source);
    alignment_ = parts.files.front().alignment();
    for (const auto& [key, entry] : parts.files.front().entries()) {
      if (!key.starts_with("split.")) entries_.push_back(entry.bytes);
    }
    std::ranges::sort(entries_, {}, &FileSpan::offset);
    for (const GgufFile& part : parts.files) std::ranges::copy(part.tensors(), std::back_inserter(tensors_));
    for (const GgufFile::TensorInfo& tensor : tensors_) {
      require(ggmlTypeOf(tensor.type) != nullptr,
              "the tensor '{}' cannot be copied: its type, {}, is unknown", tensor.name, tensor.type);
    }
  });
}

std::int64_t GgufCopier::fileBytes() const {
  std::int64_t bytes = std::ssize(headerWith({}));
  for (const GgufFile::TensorInfo& tensor : tensors_) bytes += padded(tensor.bytes.size);
  return bytes;
}

std::string GgufCopier::headerWith(const std::map<std::string, Replacement>& byName) const {
  std::string header = "GGUF";
  appendNumber(header, kGgufVersionWritten);
  appendNumber<std::uint64_t>(header, tensors_.size());
  appendNumber<std::uint64_t>(header, entries_.size());
  for (const FileSpan& entry : entries_) header += entry.read().text();
  std::int64_t offset = 0;
  for (const GgufFile::TensorInfo& tensor : tensors_) {
    const GgmlType* type = ggmlTypeOf(tensor.type);
    if (const auto found = byName.find(tensor.name); found != byName.end()) {
      type = found->second.type;
      require(found->second.values.shape() == tensor.shape && tensor.shape.back() % type->blockValues == 0,
              "the tensor '{}' has the shape {}", tensor.name, formatShape(tensor.shape));
    }
    appendNumber<std::uint64_t>(header, tensor.name.size());
    header += tensor.name;
    appendNumber(header, static_cast<std::uint32_t>(tensor.shape.size()));
    for (const std::int64_t length : tensor.shape | std::views::reverse) appendNumber(header, length);
    appendNumber(header, type->id);
    appendNumber(header, offset);
    offset += padded(type->bytesOf(elementCount(tensor.shape)));
  }
  header.resize(padded(std::ssize(header)));
  return header;
}

void GgufCopier::write(const Path& target, const std::map<std::string, Replacement>& byName,
                       Progress& progress) const {
  const Progress::Scope scope(progress);
  progress.begin(tr("Writing {}", fileNameOf(target)), std::ssize(tensors_));
  writeFileInPieces(target, [&](const ByteSink& write) {
    write(headerWith(byName));
    for (const GgufFile::TensorInfo& tensor : tensors_) {
      const auto found = byName.find(tensor.name);
      const std::int64_t bytes =
          found == byName.end() ? copyBytes(tensor.bytes, write) : writeRounded(found->second, write);
      write(std::string(padded(bytes) - bytes, '\0'));
      progress.advance();
    }
  });
}

}  // namespace ql
