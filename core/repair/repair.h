#pragma once

#include "core/analysis/coverage/target.h"
#include "core/analysis/fixes/fix.h"
#include "core/analysis/pair/compare.h"
#include "core/formats/write_model.h"

namespace ql::repair {

struct Options {
  CompareOptions run;
  Path output;                 ///< What the model will be called. Nothing is written there: see fileFor().
  std::int64_t mostBytes = 0;  ///< 0 for no bound.
  TargetPtr target;            ///< May be null.
  std::set<FixKind> without;
  Fixes only;  ///< If there are any, they are applied in place of a search.
  /// Once it is true the search ends, with the best that it has. May be null.
  std::shared_ptr<const std::atomic<bool>> stop;
  /// Opens a written file as the quantized model was opened. If empty, it is opened as it is.
  std::function<ModelPtr(const Path&)> open;
};

/// One version on the way, as the held-out samples saw it.
struct Point {
  Judgement judgement;
  std::int64_t bytes = 0;
  double slowShare = 0;  ///< Of the multiplications: those that do not run on narrow integers.
};

/// A fix that was kept, and what the model would lose and save without it.
struct Entry {
  Fix fix;
  std::optional<Point> reached;  ///< With this fix and those before it.
  double gainDb = kUndefined;    ///< By how much the task's loss falls.
  std::int64_t extraBytes = 0;
  double slowShare = 0;
  std::vector<std::string> types;  ///< For one tensor of a GGUF: the old and the new.
};

struct Outcome {
  std::shared_ptr<const Comparison> before;
  /// Of the written file, read back. It is `before` where nothing better was found.
  std::shared_ptr<const Comparison> after;
  std::vector<Entry> fixes;
  std::string headline;
  std::vector<std::string> notes;         ///< What limits the result, or changes how it is used.
  std::vector<std::string> brokenBounds;  ///< The size or the target, where those could not be met.

  /// The files of the model for a path.
  std::function<ModelFiles(const Path&)> encode;

  bool foundNothing() const { return after == before; }
};

/// Without a quantized model, the reference is quantized first. `known` is their comparison, or null. Throws
/// Unsupported for a model that cannot be rebuilt, an Error, and Cancelled.
std::shared_ptr<const Outcome> repairModel(const Sided<ModelPtr>& models, const Samples& samples,
                                           const Options& options, Progress& progress,
                                           std::shared_ptr<const Comparison> known = nullptr);

/// False where the file has no way to hold one of them.
bool canWrite(const Fixes& fixes, const Model& quantized);

/// The content of the model's file, for the caller to write to `path`. Any external data is written here,
/// atomically. Throws if that would replace one of `inputs`.
std::string fileFor(const Outcome& outcome, const Path& path, const std::vector<Path>& inputs);

}  // namespace ql::repair
