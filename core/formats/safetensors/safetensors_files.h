#pragma once

#include <map>
#include <optional>

#include "core/base/open_file.h"
#include "core/tensor/tensor.h"

namespace ql {

struct SafeTensor {
  std::string code;  ///< As the file spells the type: "BF16".
  std::optional<DType> type;
  Shape shape;
  FileSpan bytes;

  /// All of it, decoded.
  Tensor read() const;
};
using SafeTensors = std::map<std::string, SafeTensor>;

/// The files that hold a folder's weights: those that its index lists, or else all. Empty if there is none.
std::vector<Path> safetensorsFilesIn(const Path& folder);

/// Reads the headers. Messages name each file, without its folder.
SafeTensors readSafeTensors(const std::vector<Path>& files);

}  // namespace ql
