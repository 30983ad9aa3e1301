#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/units.h"
#include "core/stats/error_figures.h"

namespace ql {

struct TextScores;

/// What the outputs are for. Each has a row in judge.cpp.
enum class TaskKind : std::uint8_t { Boxes, Tokens, Segments, Embedding, Classes, Values, Count };

/// "classes", "tokens", ...: the keys of JSON. Pass them through tr() for showing.
const char* nameOf(TaskKind kind);
/// What its agreement measures, in the user's language: "Boxes found again".
std::string agreementTitleOf(TaskKind kind);
std::optional<TaskKind> taskNamed(std::string_view name);
std::vector<std::string> taskNames();

/// Whether the quantized model still does the task as the reference does. The first three run from best to
/// worst.
enum class Answers : std::uint8_t { Kept, Degraded, Lost, Unknown };
constexpr bool isHarmed(Answers answers) { return answers == Answers::Degraded || answers == Answers::Lost; }

/// "kept", "degraded", "lost", "unknown": the keys of JSON. Pass them through tr() for showing.
const char* nameOf(Answers answers);

/// A figure that some tasks have.
struct TaskFigure {
  const char* key;
  const char* heading;
  Unit unit;
};
std::span<const TaskFigure> taskFigures();

/// How the quantized model does one task.
struct TaskResult {
  TaskKind kind = TaskKind::Values;
  std::vector<std::string> outputs;  ///< By their names in the reference. The first is the main one.
  std::string reason;                ///< Why it was taken for this task.

  Answers answers = Answers::Unknown;  ///< By the figures alone, however few they rest on.
  /// What they would be had a single sample gone the other way, where that is something else. It is not
  /// saved.
  std::optional<Answers> withOneChanged;
  bool enough = false;   ///< There were enough samples to say so.
  std::string sentence;  ///< "156 of 369 boxes are found again".

  double agreement = kUndefined;          ///< The task's share that is kept.
  std::map<std::string, double> figures;  ///< By the keys of taskFigures().
  /// A smooth measure of the harm, which roundings add to. About 1 where the answers stop being kept.
  double loss = kUndefined;
  std::shared_ptr<const TextScores> text;  ///< For tokens that come from a text.

  double figure(const std::string& key) const { return figures.contains(key) ? figures.at(key) : kUndefined; }
};

/// How it does all its tasks.
struct Judgement {
  std::vector<TaskResult> tasks;  ///< Worst first.

  /// Of the worst task.
  Answers answers() const { return tasks.empty() ? Answers::Unknown : tasks.front().answers; }
  /// Summed over the tasks; NaN without any.
  double loss() const;
};

}  // namespace ql
