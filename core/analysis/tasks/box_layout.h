#pragma once

#include "core/analysis/tasks/task.h"

namespace ql {

struct Box {
  std::array<float, 4> corners{};  ///< The lower two, then the upper two.
  float score = 0;
  std::int64_t label = 0;
  std::int64_t picture = 0;  ///< In a batch.
};

double overlapOf(const Box& first, const Box& second);

/// Where a detector's outputs hold their boxes, scores and classes. Outputs count in `outputs`.
struct BoxLayout {
  std::vector<int> outputs;  ///< Among the reference's. The first holds the boxes.
  bool suppressed = false;   ///< The graph has done so itself.
  bool boxesLast = false;    ///< [4 + more, boxes] rather than [boxes, 4 + more].
  bool centred = false;      ///< Centre and size rather than corners.
  int firstCoordinate = 0;

  int scores = 0;           ///< The output that holds them, which is 0 where they follow the coordinates.
  bool scoresLast = false;  ///< [classes, boxes].
  int firstScore = 0;       ///< Of the classes' scores.
  int scoreCount = 0;       ///< 0: all from there on.
  int objectness = kNone;   ///< The column that multiplies them.
  int labelColumn = kNone;  ///< Where a class number follows the coordinates.
  int labels = kNone;       ///< The output of class numbers.
  int count = kNone;        ///< The output that says how many boxes are real.
  int background = kNone;   ///< The class that stands for no object.
  enum class Scores : std::uint8_t { AsTheyAre, Sigmoid, Softmax } reading = Scores::AsTheyAre;

  /// Every box of one model's outputs, with its best class. Empty if the outputs do not fit each other.
  std::vector<Box> candidatesIn(const Tensors& held) const;
};

/// Nothing unless some outputs hold decoded boxes with their scores.
std::optional<BoxLayout> findBoxLayout(const TaskClues& clues);

}  // namespace ql
