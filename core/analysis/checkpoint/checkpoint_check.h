#pragma once

#include <optional>
#include <vector>

#include "core/base/files.h"
#include "core/tensor/shape.h"

namespace ql {

enum class Problem : std::uint8_t { Missing, Mismatched, Unused };
enum class Harm : std::uint8_t { Serious, Normal, Harmless };
enum class VariableKind : std::uint8_t { Weight, Statistic, Range, RangeState, OptimizerSlot, Counter };

/// The keys of JSON and CSV.
const char* keyOf(Problem problem);
const char* keyOf(Harm harm);
const char* keyOf(VariableKind kind);
/// The same in the user's language.
std::string titleOf(Problem problem);
std::string titleOf(Harm harm);
std::string titleOf(VariableKind kind);

struct VariableProblem {
  std::string name;    ///< The key that is looked for, or that lies unused.
  std::string tensor;  ///< Its name in the graph, if there is one.
  Problem problem = Problem::Missing;
  VariableKind kind = VariableKind::Weight;
  Harm harm = Harm::Serious;
  std::optional<Shape> wantedShape;
  std::optional<Shape> storedShape;
  std::string wantedType;
  std::string storedType;
  bool otherType = false;  ///< It is mismatched in its type, and perhaps in its shape too.
  /// Under the renames: the key that has a missing variable, or the variable that an unused key would fill.
  std::string partner;

  /// "3×3×8×8", "5, but the checkpoint has 1001", or "float32, but the checkpoint has qint8".
  std::string shapeText() const;
};

/// A name that starts with `from` in the graph starts with `to` in the checkpoint.
struct Rename {
  std::string from;
  std::string to;
  std::int64_t recovers = 0;
  /// Further variables, whose names repeat the scope further on and need the change there too.
  std::int64_t recoversMidName = 0;
  bool shapesChecked = false;
  bool inside = false;  ///< `from` is replaced wherever it stands in a name, and not only at the start.

  std::int64_t total() const { return recovers + recoversMidName; }
  /// "Add “module.” in front".
  std::string text() const;
  /// The same with what it recovers.
  std::string sentence() const;
};

/// The problems of one sort, one kind of variable and one harm.
struct ProblemGroup {
  Problem problem;
  VariableKind kind;
  Harm harm;
  std::int64_t count = 0;
  std::int64_t recovered = 0;
};

/// Whether a checkpoint has what a graph, another checkpoint or a training log wants.
struct CheckpointCheck {
  Path source;
  Path checkpoint;  ///< Empty for a log alone.
  std::string checkpointFormat;
  std::string section;      ///< The dictionary of a PyTorch file that was taken.
  std::vector<Path> files;  ///< All that were read, or belong to them.
  bool fromLog = false;

  std::int64_t wanted = 0;
  std::int64_t loaded = 0;
  /// Of the elements of weights and batch-norm statistics. Absent where shapes are not known.
  std::optional<double> shareLoaded;
  std::optional<double> shareLoadedAfterRenames;

  std::vector<VariableProblem> problems;   ///< Before any rename; most harmful first.
  std::vector<ProblemGroup> groups;        ///< In the same order.
  std::vector<Rename> renames;             ///< Best first. Each counts only what those before it left.
  std::vector<std::string> initialRanges;  ///< Scopes of ranges that load, but were never trained.

  bool serious = false;
  std::string headline;
  std::string cause;
  std::string advice;
  std::string fix;  ///< Lines of code or settings that carry the advice out.
  std::vector<std::string> notes;

  /// "Parameters that load: 0%, or 99.4% after renaming." Empty where that is not known.
  std::string shareSentence() const;
};

/// "0%", "99.9%": never 0 or 100 for a share that is neither.
std::string formatShareLoaded(double share);

/// `source` is a model, a checkpoint or a log. `checkpoint` may be empty for a log, and for a
/// SavedModel or MetaGraph that lies with its own. Throws an Error that names the file and the cause.
CheckpointCheck checkCheckpoint(const Path& source, const Path& checkpoint);

}  // namespace ql
