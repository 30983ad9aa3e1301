#pragma once

#include <memory>

#include <deque>
#include "core/analysis/tasks/portrait.h"
#include "core/analysis/tasks/task_result.h"
#include "core/analysis/tasks/text_scores.h"
#include "core/formats/text/text_options.h"
#include "core/match/groups.h"
#include "core/match/sided.h"
#include "core/stats/histogram.h"

namespace ql {

/// What a task gathers over samples. It merges across threads, and does not grow with their number.
struct TaskTally {
  std::vector<double> sums;  ///< Each task numbers its own.
  Histogram spread{.maxBins = 2048};
  std::map<std::int64_t, Sided<std::vector<float>>> vectors;  ///< Of the first samples.
  TextScores text;

  double& operator[](std::size_t index);
  double at(std::size_t index) const { return index < sums.size() ? sums[index] : 0; }
  void merge(const TaskTally& other);
};

/// One sample's results, for one task.
struct TaskSample {
  std::int64_t index = 0;
  /// float32, in the reference's layout and without hidden positions, in the order of Task::outputs. Both
  /// sides have one shape, unless the task takesAnySize().
  Sided<Tensors> outputs;
  Tensor tokens;  ///< The ids of the positions that are left, if the model reads tokens.
  Ints labels;    ///< For each row, or negative; empty without labels.
  std::optional<TextWindow> text;
  bool eachToken = false;  ///< The text is to be told token by token.
};

class Task {
 public:
  virtual ~Task() = default;

  virtual void add(TaskTally& tally, const TaskSample& sample) const = 0;
  /// All but what the members below tell.
  virtual TaskResult conclude(const TaskTally& tally) const = 0;
  virtual bool takesAnySize() const { return false; }
  /// Fills in both models' results; by default, as curves. `tally` is of that sample alone.
  virtual void portray(const TaskSample& sample, const TaskTally& tally, Portrait& portrait) const;

  std::vector<int> outputs;  ///< Among the reference's.
  std::string reason;
};

/// An output of the reference, as its first sample showed it.
struct OutputClue {
  int index = 0;
  std::string name;
  Tensor values;       ///< float32.
  bool whole = false;  ///< It holds integers, and no codes.
  int channelAxis = kNone;
  std::string maker;      ///< The kind of its group.
  bool clamped = false;   ///< Its own group ends in a Relu or Clip.
  bool selected = false;  ///< It comes out of box suppression.
  bool likeAnInput = false;
  double step = 0;  ///< Of the quantized model's codes for it; 0 where it is not rounded.

  bool madeBy(std::initializer_list<std::string_view> kinds) const;
};

struct TaskClues {
  std::deque<OutputClue> outputs;  ///< Those that no task has taken yet.
  Tensor tokens;                   ///< The input of token ids, or absent.
  std::int64_t vocabulary = 0;     ///< The rows of the table that those look up.
  bool hasCache = false;
  bool hasLabels = false;
  /// The user named the task, so any output that can be read that way is taken.
  bool insisted = false;
};

// Each gives a task for the first of the outputs, or for several of them; or null.
std::unique_ptr<Task> recogniseBoxes(const TaskClues& clues);
std::unique_ptr<Task> recogniseTokens(const TaskClues& clues);
std::unique_ptr<Task> recogniseSegments(const TaskClues& clues);
std::unique_ptr<Task> recogniseEmbedding(const TaskClues& clues);
std::unique_ptr<Task> recogniseClasses(const TaskClues& clues);
std::unique_ptr<Task> recogniseValues(const TaskClues& clues);

/// Stands for the loss of a result that is not finite, and bounds any other. So sums stay comparable.
constexpr double kMostLoss = 1e4;

/// Sets the agreement, and its 95% interval after Wilson.
void setAgreement(TaskResult& result, double agreed, double count);

}  // namespace ql
