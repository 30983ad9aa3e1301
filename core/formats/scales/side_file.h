#pragma once

#include <optional>

#include "core/base/files.h"
#include "core/tensor/quantization.h"

/// Files that hold a model's quantizers, and no graph.
namespace ql {

/// One rounding, as a side file states it.
struct ScaleEntry {
  enum class Subject : std::uint8_t {
    Tensor,
    WeightsOfNode,
    InputOfNode,
    ResultOfModule,  ///< The name is a PyTorch module's path. Its entries are in the order of running.
  };

  std::string name;
  Subject subject = Subject::Tensor;
  /// The node that it was stated for. If that reads the tensor, only that node sees the rounding.
  std::string node;
  /// Absent for a tensor that stays float. Without a scale, the tool has yet to calibrate it.
  std::optional<Quantization> quantization;
  /// If not, many scales go by output channel, and then by block.
  bool statesAxis = false;
};

struct SideFile {
  /// Who decides what is rounded. The last two have a range for every tensor, and no weights.
  enum class Scheme : std::uint8_t { AsListed, TensorRt, OnnxRuntime };

  std::string title;  ///< "AIMET encodings". It is not translated.
  std::vector<ScaleEntry> entries;
  Scheme scheme = Scheme::AsListed;
  /// AIMET rounds x / scale + zero point in unsigned codes, with ties up. That decides values near a tie.
  bool roundsUnsignedCodes = false;
  std::string caveat;  ///< A sentence for the user, if the format calls for one.
};

/// By content. False for a folder, and for a file that cannot be read.
bool isSideFile(const Path& path);
/// Throws an Error that names the file, the entry and the cause.
SideFile readSideFile(const Path& path);
/// The side file that lies beside a model under its stem; empty if there is none.
Path sideFileBeside(const Path& model);

/// The file's content with these entries in place of those of their names, in its own form and version.
/// Throws Unsupported for a format that is only read, and for an entry that the format cannot state.
std::string rewriteSideFile(const Path& path, const std::vector<ScaleEntry>& changed);

}  // namespace ql
