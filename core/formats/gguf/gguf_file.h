#pragma once

#include <map>
#include <optional>
#include <variant>

#include "core/base/open_file.h"
#include "core/tensor/tensor.h"

namespace ql {

bool isGgufFile(const Path& path);

/// The header of one GGUF file. Messages do not name the file.
class GgufFile {
 public:
  struct Entry {
    /// A number is a scalar, and a list of numbers has one axis.
    std::variant<Tensor, std::string, std::vector<std::string>> value;
    FileSpan bytes;  ///< With the key.
  };
  struct TensorInfo {
    std::string name;
    Shape shape;  ///< The row length comes last, as everywhere else; the file has it first.
    std::uint32_t type = 0;
    FileSpan bytes;  ///< None for a type that we do not know.
  };

  explicit GgufFile(const Path& path);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::vector<TensorInfo>& tensors() const { return tensors_; }
  std::int64_t fileBytes() const { return file_->size(); }
  std::int64_t alignment() const { return whole("general.alignment", 32); }

  bool has(const std::string& key) const { return entries_.contains(key); }
  // These throw on a value of another type, and on a missing one that has no fallback.
  std::int64_t whole(const std::string& key, std::optional<std::int64_t> fallback = {}) const;
  double real(const std::string& key, std::optional<double> fallback = {}) const;
  /// Empty if it is missing.
  std::string text(const std::string& key) const;
  const std::vector<std::string>& texts(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;

 private:
  template <class T>
  const T& valueOf(const std::string& key) const;
  void placeTensors(std::int64_t headerEnd);

  std::shared_ptr<const OpenFile> file_;
  std::map<std::string, Entry> entries_;
  std::vector<TensorInfo> tensors_;
};

/// All parts of a model in their order, given any of them; a whole file is its only part.
struct GgufParts {
  std::vector<Path> paths;
  std::vector<GgufFile> files;
};
GgufParts readGgufParts(const Path& path);
/// The first part, if `path` is named like a later one; otherwise `path`.
Path firstGgufPart(const Path& path);

}  // namespace ql
