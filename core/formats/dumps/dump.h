#pragma once

#include <functional>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

/// Tensors that something else computed from a model, as that tool saved them.
namespace ql {

/// It stays in its file until it is read.
struct DumpedTensor {
  std::string label;               ///< For the user. The same in each run.
  std::vector<std::string> names;  ///< What the model may call it, the likeliest first.
  /// Its place among the model's inputs or outputs, for a tool that keeps no names.
  int input = -1;
  int output = -1;
  /// What its bytes may be. Empty where the file says.
  std::vector<DType> types;
  bool rounded = false;  ///< The tool marks it as the twin that went through a quantizer.
  /// Has rank 1 where the file gives no shape. Messages name the file.
  std::function<Tensor(DType)> read;
};

/// What one call of the model left: a sample, or a batch of them.
struct DumpRun {
  std::string label;
  std::function<std::vector<DumpedTensor>()> list;
};

struct Dump {
  Path path;
  std::string tool;                                    ///< "Polygraphy". It is not translated.
  std::vector<std::pair<std::int64_t, DumpRun>> runs;  ///< By rising number, from 0. Some may be missing.
  bool keepsLayout = false;                            ///< The tool never transposes a tensor.
  bool powersOfTwo = false;                            ///< The steps of its codes are.
  bool uneven = false;                                 ///< Some runs hold fewer tensors on purpose.
  std::vector<std::string> notes;
};

/// True where names or content show the tool, so that it cannot be taken for inputs. Quick.
bool isToolsDump(const Path& path);
/// Also true for any folder or .npz of arrays.
bool mayBeDump(const Path& path);
/// Throws an Error that names the path and the cause.
Dump readDump(const Path& path);
/// Those that a folder's dump is read from.
std::vector<Path> filesOfDump(const Path& folder);

/// What is left of a name after any tool made a file name of it: letters and digits, joined by underscores.
std::string looseNameOf(std::string_view name);

}  // namespace ql
