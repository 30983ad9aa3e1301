#pragma once

#include "core/request/saved/saved_comparison.h"

namespace ql {

enum class Trend : std::uint8_t { Worse, Better, New, Vanished, Same };

/// "worse", "better", "new", "vanished", "same": the keys of JSON. Pass them through tr() for showing.
const char* keyOf(Trend change);

/// One SQNR, then and now.
struct FigureChange {
  Trend change = Trend::Same;
  std::optional<ErrorFigures> before;  ///< Absent for what is new.
  std::optional<ErrorFigures> after;   ///< Absent for what has vanished.

  /// Undefined unless both are finite.
  double gainDb() const;
};

struct TensorChange {
  std::string reference;  ///< The key: the name of the reference's tensor.
  std::string name;
  int layer = kNone;  ///< In the present comparison.
  FigureChange accumulated;
  /// For a layer. This tells where a change arose, while the accumulated error shows it all the way down.
  FigureChange own;
};

/// A task that both comparisons judged, by its kind and its first output.
struct TaskChange {
  Trend change = Trend::Same;
  TaskResult before;
  TaskResult after;
  double gainDb = kUndefined;  ///< By how much the task's loss fell.
};

struct FindingChange {
  Trend change = Trend::Same;  ///< Worse and Better are about its severity.
  Finding finding;             ///< The present one, unless it has vanished.
  std::optional<Severity> before;
};

/// How a comparison differs from a saved one.
struct BaselineChanges {
  Path baseline;
  std::string time;
  double toleranceDb = 0;
  std::string headline;
  std::vector<std::string> cautions;  ///< Why a difference may not be the quantized model's doing.
  std::vector<TaskChange> tasks;
  std::vector<TensorChange> outputs;
  std::vector<TensorChange> layers;  ///< The present ones in their order, then those that vanished.
  std::vector<FindingChange> findings;

  std::string title() const;
  std::int64_t countLayers(Trend change) const;
  /// Those that changed: the worse first, and the largest change first within each kind.
  std::vector<const TensorChange*> changedLayers() const;
  /// One sentence for each task that got worse, each output that got worse or vanished, each new error and,
  /// on request, each worse layer.
  std::vector<std::string> regressions(bool withLayers) const;
};

constexpr double kDefaultToleranceDb = 1;

std::shared_ptr<const BaselineChanges> compareWithBaseline(const SavedComparison& present,
                                                           const SavedComparison& baseline,
                                                           const Path& baselinePath, double toleranceDb);

}  // namespace ql
