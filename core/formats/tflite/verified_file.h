#pragma once

#include <tflite_generated.h>

#include "core/formats/external_files.h"
#include "core/tensor/shape.h"

namespace ql::tflite {

/// A TensorFlow Lite file whose flatbuffer is known to lie within it.
class VerifiedFile {
 public:
  /// Throws when the flatbuffer is damaged.
  VerifiedFile(Bytes bytes, const Path& folder);

  const file::Model& model() const { return *file::GetModel(bytes_.data.get()); }
  /// Empty for a buffer without data.
  Bytes buffer(std::uint32_t index) const;
  /// Data in a file beside the model.
  Bytes externalBuffer(std::uint32_t id);
  const ExternalFiles& externalFiles() const { return external_; }
  /// Data stored after the flatbuffer.
  Bytes appended(std::uint64_t offset, std::uint64_t size) const;
  template <class T>
  Bytes bytesOf(const flatbuffers::Vector<T>* vector) const {
    if (vector == nullptr) return {};
    return bytes_.part(vector->Data() - start(), std::int64_t{vector->size()} * sizeof(T));
  }
  /// For a table whose type our schema lacks, and which verification has therefore passed over.
  void verifyTable(const flatbuffers::Table& table) const;

  std::string text(const flatbuffers::String* string);
  Ints integers(const flatbuffers::Vector<std::int32_t>* vector);
  /// Many tables may point at one large part, so what is copied out has a limit. Throws past it.
  void countCopy(std::int64_t bytes);

 private:
  const std::uint8_t* start() const { return reinterpret_cast<const std::uint8_t*>(bytes_.data.get()); }
  flatbuffers::Verifier verifier() const;

  Bytes bytes_;
  std::int64_t copyAllowance_;
  ExternalFiles external_;
  std::map<std::uint32_t, Bytes> externalBuffers_;
};

template <class T>
std::uint32_t sizeOf(const flatbuffers::Vector<T>* vector) {
  return vector != nullptr ? vector->size() : 0;
}

}  // namespace ql::tflite
