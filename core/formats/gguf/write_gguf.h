#pragma once

#include "core/base/progress.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/tensor/ggml_types.h"

namespace ql {

/// Copies a GGUF model into one file, with some tensors rounded anew. Metadata and all other tensors keep
/// their bytes.
class GgufCopier {
 public:
  struct Replacement {
    const GgmlType* type = nullptr;
    Tensor values;  ///< Of the tensor's shape, with the rows in the file's order.
  };

  /// Throws if a tensor's type, and so its size, is unknown. Messages name the file.
  explicit GgufCopier(const Path& source);

  /// Of a copy without replacements.
  std::int64_t fileBytes() const;
  /// What a tensor of that size takes in the file.
  std::int64_t padded(std::int64_t bytes) const { return (bytes + alignment_ - 1) / alignment_ * alignment_; }

  /// Atomically, and in little memory.
  void write(const Path& target, const std::map<std::string, Replacement>& byName, Progress& progress) const;

 private:
  std::string headerWith(const std::map<std::string, Replacement>& byName) const;

  std::int64_t alignment_ = 0;
  std::vector<FileSpan> entries_;
  std::vector<GgufFile::TensorInfo> tensors_;
};

}  // namespace ql
