#pragma once

#include <optional>
#include <vector>

#include "core/base/files.h"
#include "core/tensor/shape.h"

namespace ql {

/// A named tensor without its values.
struct Variable {
  std::string name;
  std::optional<Shape> shape;  ///< A log gives none.
  std::string type;
  /// Its name in the graph, where that is not its key: object-keyed checkpoints name a path instead.
  std::string alias;
};

enum class CheckpointFormat : std::uint8_t { TensorFlow, Safetensors, PyTorch, Npz };
std::string_view nameOf(CheckpointFormat format);

/// A dictionary inside a PyTorch file: the variables whose names start with `prefix`.
struct CheckpointSection {
  std::string prefix;
  std::int64_t ownTensors = 0;  ///< Those that are not nested any deeper.
};

/// The index of a checkpoint.
struct Checkpoint {
  Path path;  ///< The prefix of a TensorFlow checkpoint; else its file.
  CheckpointFormat format = CheckpointFormat::TensorFlow;
  std::vector<Variable> variables;
  std::vector<CheckpointSection> sections;  ///< Empty where names do not nest.
  std::vector<Path> files;
  std::vector<Path> damagedFiles;  ///< Those of `files` that are absent, or shorter than the index says.
};

/// True for a path that readCheckpoint() would take, unless it is an .npz or a graph, which are more
/// often meant as something else.
bool looksLikeCheckpoint(const Path& path);

/// By prefix, by any of its files, or by folder. Reads no weights. Messages name the file.
Checkpoint readCheckpoint(const Path& path);

}  // namespace ql
