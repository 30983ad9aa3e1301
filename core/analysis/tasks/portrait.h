#pragma once

#include <array>

#include "core/analysis/tasks/task_result.h"
#include "core/match/sided.h"
#include "core/tensor/tensor.h"

namespace ql {

/// One sample as its owner would look at it: what went in, and what each model made of it.
struct Portrait {
  struct Score {
    std::int64_t number = 0;  ///< Of a class or a token.
    std::string name;
    Sided<double> probability{0, 0};
    bool isLabel = false;
  };
  struct Detection {
    std::array<double, 4> corners{};  ///< Left, top, right and bottom, as shares of the picture.
    std::int64_t label = 0;
    std::string name;
    double score = 0;
    bool alone = false;  ///< The other model does not find it.
  };

  std::int64_t sample = 0;
  std::int64_t row = 0;  ///< The one that is shown, where the sample is a batch.
  std::string name;
  double harm = 0;  ///< It only orders samples.
  Answers answers = Answers::Unknown;
  std::string sentence;

  Tensor picture;                                 ///< uint8, height × width × 3.
  std::vector<std::pair<float, float>> waveform;  ///< The extremes of each stretch.
  std::string text;

  // One of these, by the task.
  TaskKind task = TaskKind::Values;
  std::vector<Score> scores;
  Sided<std::vector<Detection>> boxes;
  bool cornersAsGiven = false;  ///< The model gives corners, which TensorFlow's detectors list with y first.
  Sided<Tensor> masks;          ///< int32, height × width: each pixel's class, or -1.
  Sided<std::vector<float>> curves;
};

/// No side of a portrait's picture or mask is longer.
constexpr std::int64_t kLongestPortraitSide = 320;

/// What a class is called where there is no name for it: its number.
std::string nameOfClass(const std::map<std::int64_t, std::string>& names, std::int64_t number);

}  // namespace ql
