#include "core/formats/tflite/verified_file.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql::tflite {
namespace {

constexpr std::int64_t kTablesPerNode = 16;
constexpr std::int64_t kCopiesPerFileByte = 32;
constexpr std::int64_t kCopiesAlwaysAllowed = 64 << 20;

void requireIntact(bool verified) {
  require(verified, "this TensorFlow Lite model is damaged or cut short: its tables point outside the file");
}

}  // namespace

VerifiedFile::VerifiedFile(Bytes bytes, const Path& folder)
    : bytes_(std::move(bytes)),
      copyAllowance_(kCopiesAlwaysAllowed + bytes_.size * kCopiesPerFileByte),
      external_(folder) {
  flatbuffers::Verifier whole = verifier();
  requireIntact(file::VerifyModelBuffer(whole));
}

flatbuffers::Verifier VerifiedFile::verifier() const {
  // A larger file keeps its weights after the flatbuffer.
  const auto size = std::min<std::size_t>(bytes_.size, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  return {start(), size, limits::kNesting, limits::kNodes * kTablesPerNode};
}

void VerifiedFile::verifyTable(const flatbuffers::Table& table) const {
  flatbuffers::Verifier one = verifier();
  requireIntact(table.VerifyTableStart(one));
}

Bytes VerifiedFile::buffer(std::uint32_t index) const {
  if (index == 0 && sizeOf(model().buffers()) == 0) return {};
  require(index < sizeOf(model().buffers()), "buffer {} does not exist", index);
  const file::Buffer& entry = *model().buffers()->Get(index);
  return entry.offset() > 1 ? appended(entry.offset(), entry.size()) : bytesOf(entry.data());
}

Bytes VerifiedFile::externalBuffer(std::uint32_t id) {
  if (externalBuffers_.contains(id)) return externalBuffers_.at(id);
  for (std::uint32_t index = 0; index < sizeOf(model().external_buffers()); ++index) {
    const file::ExternalBuffer& entry = *model().external_buffers()->Get(index);
    if (entry.id() != id || entry.group() >= sizeOf(model().external_groups())) continue;
    if (const std::string packing = text(entry.packing()); !packing.empty() && packing != "unpacked")
      refuse("external weights that are packed as '{}' are not supported", packing);
    const auto pinned = [](std::uint64_t size) {
      return static_cast<std::int64_t>(std::min<std::uint64_t>(size, INT64_MAX / 2));
    };
    const Bytes data = external_.read(text(model().external_groups()->Get(entry.group())->name()),
                                      pinned(entry.offset()), pinned(entry.length()));
    copyAllowance_ += data.size * kCopiesPerFileByte;
    return externalBuffers_[id] = data;
  }
  fail("buffer {} does not exist", id);
}

Bytes VerifiedFile::appended(std::uint64_t offset, std::uint64_t size) const {
  const auto total = static_cast<std::uint64_t>(bytes_.size);
  require(offset <= total && size <= total - offset,
          "the file is cut short: {} bytes at offset {} lie past its end", size, offset);
  return bytes_.part(static_cast<std::int64_t>(offset), static_cast<std::int64_t>(size));
}

std::string VerifiedFile::text(const flatbuffers::String* string) {
  if (string == nullptr) return {};
  countCopy(string->size());
  return string->str();
}

Ints VerifiedFile::integers(const flatbuffers::Vector<std::int32_t>* vector) {
  if (vector == nullptr) return {};
  countCopy(std::int64_t{vector->size()} * sizeof(std::int64_t));
  return {vector->begin(), vector->end()};
}

void VerifiedFile::countCopy(std::int64_t bytes) {
  require(bytes <= copyAllowance_, "the model unpacks to more than the limit of {} times its size",
          kCopiesPerFileByte);
  copyAllowance_ -= bytes;
}

}  // namespace ql::tflite
