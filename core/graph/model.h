#pragma once

#include "core/base/files.h"
#include "core/graph/graph.h"

namespace ql {

enum class Format : std::uint8_t { Onnx, TfLite, TensorFlow };

constexpr std::string_view nameOf(Format format) {
  if (format == Format::Onnx) return "ONNX";
  return format == Format::TfLite ? "TensorFlow Lite" : "TensorFlow";
}

/// One file's content, in words that belong to no format.
struct Model {
  Path path;
  Format format = Format::Onnx;
  std::string producer;                        ///< The tool that wrote the file and its version, if it says.
  std::int64_t fileBytes = 0;                  ///< External data included.
  std::map<std::string, std::int64_t> opsets;  ///< By domain; the standard one is "".
  std::map<std::string, std::string> metadata;
  std::shared_ptr<const Graph> graph;
};

}  // namespace ql
