#pragma once

#include "core/graph/model.h"

namespace ql {

/// A model that was built from others of its format, with what a Model does not hold of those.
struct DerivedModel {
  std::shared_ptr<const Model> model;
  /// Whose operators it has. A node's metadata names the one that it copies, under kCopiedNode.
  std::shared_ptr<const Model> source;
  /// Whose signatures and metadata it keeps, and whether it has external data. It has that one's inputs and
  /// outputs, in order.
  std::shared_ptr<const Model> like;
};

/// The index of the first output of the source's node.
constexpr const char* kCopiedNode = "copy of";

/// The files of a model that is to lie at `path`: that one last, and any external data before it.
using ModelFiles = std::vector<std::pair<Path, std::string>>;
ModelFiles encodeModel(const DerivedModel& derived, const Path& path);

/// Where encodeModel() would put external data.
inline Path externalDataPathOf(const Path& model) { return model + ".data"; }

/// Throws Unsupported, with the reason, if nothing that is derived from this model can be written.
void requireWritable(const Model& source);

/// An ONNX model under a later version of the standard operators. Throws Unsupported if it cannot be
/// converted.
std::shared_ptr<const Model> withOnnxOpset(const std::shared_ptr<const Model>& model, std::int64_t opset);

}  // namespace ql
