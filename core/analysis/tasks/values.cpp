// values: numbers that are used as they are.

#include <cmath>

#include "core/analysis/tasks/task.h"
#include "core/base/text.h"
#include "core/stats/error_sums.h"

namespace ql {
namespace {

constexpr double kKeptDb = 20;
constexpr double kLostDb = 10;
/// Some part is always fainter than the whole, so a part's bounds lie this much lower.
constexpr double kPartAllowanceDb = 10;
/// An output of few channels has a quantity in each. One of many is a map of features, where faint ones are
/// normal.
constexpr std::int64_t kMostParts = 16;
/// A part's own mean and spread need so many values.
constexpr double kEnoughPerPart = 16;
constexpr double kEnoughSamples = 4;

class ValuesTask : public Task {
 public:
  explicit ValuesTask(const OutputClue& output) : axis_(output.channelAxis) {
    if (axis_ != kNone && output.values.dim(axis_) <= kMostParts) parts_ = output.values.dim(axis_);
  }

  void add(TaskTally& tally, const TaskSample& sample) const override {
    const Tensor& whole = sample.outputs.reference[0];
    const bool split = parts_ > 1 && axis_ < whole.rank() && whole.dim(axis_) == parts_;
    const std::int64_t run = split ? productOf(whole.shape(), axis_ + 1, whole.rank()) : whole.size();
    const auto reference = whole.values<float>();
    const auto quantized = sample.outputs.quantized[0].values<float>();
    tally[kSamples] += 1;
    tally.sums.resize(kFirstPart + parts_ * kPerPart);
    for (std::int64_t start = 0; start < whole.size(); start += run) {
      double* part = &tally.sums[kFirstPart + start / run % parts_ * kPerPart];
      for (std::int64_t index = start; index < start + run; ++index) {
        const double value = reference[index];
        if (!std::isfinite(value)) continue;
        const double error = quantized[index] - value;
        part[kCount] += 1;
        part[kSum] += value;
        part[kSquares] += value * value;
        part[kNoise] += std::isfinite(error) ? error * error : HUGE_VAL;
      }
    }
  }

  TaskResult conclude(const TaskTally& tally) const override {
    std::array<double, kPerPart> all{};
    double varying = 0;
    double worstDb = kUndefined;
    for (std::int64_t index = 0; index < parts_; ++index) {
      std::array<double, kPerPart> part{};
      for (int sum = 0; sum < kPerPart; ++sum)
        all[sum] += part[sum] = tally.at(kFirstPart + index * kPerPart + sum);
      varying += variationOf(part);
      if (parts_ > 1 && part[kCount] >= kEnoughPerPart && variationOf(part) > 0)
        worstDb = std::fmin(worstDb, decibelsOf(variationOf(part), part[kNoise]));
    }
    if (all[kCount] == 0) return {};
    if (all[kCount] < kEnoughPerPart * static_cast<double>(parts_)) varying = variationOf(all);
    if (varying == 0) varying = all[kSquares];
    const double wholeDb = varying == 0 && all[kNoise] > 0 ? -HUGE_VAL : decibelsOf(varying, all[kNoise]);
    const double judgedDb = std::fmin(wholeDb, worstDb + kPartAllowanceDb);

    TaskResult result{.answers = judgedDb < kLostDb ? Answers::Lost : Answers::Degraded,
                      .enough = tally.at(kSamples) >= kEnoughSamples || judgedDb < kLostDb,
                      .sentence = sentenceOn(wholeDb, judgedDb < wholeDb ? worstDb : kUndefined),
                      .agreement = std::max(0.0, 1 - std::pow(10, -judgedDb / 10)),
                      .figures = {{"centred_sqnr_db", wholeDb},
                                  {"worst_part_sqnr_db", worstDb},
                                  {"count", tally.at(kSamples)}},
                      .loss = std::pow(10, (kKeptDb - judgedDb) / 10)};
    if (judgedDb >= kKeptDb) result.answers = Answers::Kept;
    return result;
  }

 private:
  enum : std::uint8_t { kSamples, kFirstPart };
  enum : std::uint8_t { kCount, kSum, kSquares, kNoise };
  static constexpr int kPerPart = 4;

  /// 0 where float32's own noise is all that varies.
  static double variationOf(const std::array<double, kPerPart>& sums) {
    const double variation = sums[kSquares] - sums[kSum] * sums[kSum] / std::max(1.0, sums[kCount]);
    return variation > 1e-10 * sums[kSquares] ? variation : 0;
  }

  static std::string sentenceOn(double wholeDb, double worstDb) {
    if (wholeDb == HUGE_VAL) return tr("the values equal the reference's exactly");
    if (wholeDb == -HUGE_VAL) return tr("the values are not finite, or are not the reference's zeros");
    if (std::isnan(worstDb))
      return tr("what varies in the values has an SQNR of {}", formatDecibels(wholeDb));
    return tr("what varies in the values has an SQNR of {}, and their worst part {}", formatDecibels(wholeDb),
              formatDecibels(worstDb));
  }

  int axis_;
  std::int64_t parts_ = 1;
};

}  // namespace

std::unique_ptr<Task> recogniseValues(const TaskClues& clues) {
  auto task = std::make_unique<ValuesTask>(clues.outputs.front());
  task->outputs = {clues.outputs.front().index};
  task->reason = tr("nothing shows what else it is for");
  return task;
}

}  // namespace ql
