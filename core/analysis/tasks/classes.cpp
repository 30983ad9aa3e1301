// classes: one list of scores for each sample, or for each of its tokens.

#include <algorithm>
#include <cmath>

#include "core/analysis/tasks/scores.h"
#include "core/base/text.h"
#include "core/stats/error_sums.h"

namespace ql {
namespace {

constexpr double kKeptAgreement = 0.93;
/// Agreement alone passes a model whose classes merely lie far apart on these samples.
constexpr double kKeptCentredDb = 15;
constexpr double kLostAgreement = 0.7;
/// With fewer, a single changed answer falls below kKeptAgreement.
constexpr double kEnoughAnswers = 15;

class ClassesTask : public Task {
 public:
  explicit ClassesTask(const OutputClue& output) : reading_(output), givesClass_(output.whole) {
    const Shape& shape = output.values.shape();
    const bool oneList = shape.empty() || std::ranges::max(shape) == output.values.size();
    classes_ = givesClass_ ? 1 : (oneList ? output.values.size() : shape.back());
  }

  void add(TaskTally& tally, const TaskSample& sample) const override {
    const auto reference = sample.outputs.reference[0].values<float>();
    const auto quantized = sample.outputs.quantized[0].values<float>();
    const std::int64_t rows = std::ssize(reference) / classes_;
    ScoreComparison scores;
    for (std::int64_t row = 0; row < rows; ++row) {
      if (givesClass_) {
        scores.top = {std::llround(reference[row]), std::llround(quantized[row])};
      } else {
        scores.compare(reading_, reference.subspan(row * classes_, classes_),
                       quantized.subspan(row * classes_, classes_));
      }
      tally[kRows] += 1;
      tally[scores.nearTie ? kTies : kJudged] += 1;
      tally[kAgreed] += !scores.nearTie && scores.agrees() ? 1 : 0;
      tally[kKl] += scores.kl;
      tally[kSignal] += scores.signal;
      tally[kNoise] += scores.noise;
      if (sample.labels.size() != rows || sample.labels[row] < 0) continue;
      tally[kLabelled] += 1;
      tally[kReferenceRight] += scores.top.reference == sample.labels[row] ? 1 : 0;
      tally[kRight] += scores.top.quantized == sample.labels[row] ? 1 : 0;
    }
  }

  TaskResult conclude(const TaskTally& tally) const override {
    TaskResult result{.sentence = tr("the top class is the same in {:.0f} of {:.0f} cases", tally.at(kAgreed),
                                     tally.at(kJudged))};
    setAgreement(result, tally.at(kAgreed), tally.at(kJudged));
    const double centredDb = decibelsOf(tally.at(kSignal), tally.at(kNoise));
    result.loss = givesClass_ ? (1 - result.agreement) / (1 - kKeptAgreement)
                              : std::pow(10, (kKeptCentredDb - centredDb) / 10);
    if (!givesClass_) {
      result.figures["kl"] = tally.at(kKl) / tally.at(kRows);
      result.figures["centred_sqnr_db"] = centredDb;
      result.figures["near_ties"] = tally.at(kTies);
    }
    if (tally.at(kLabelled) > 0) {
      result.figures["accuracy"] = tally.at(kRight) / tally.at(kLabelled);
      result.figures["reference_accuracy"] = tally.at(kReferenceRight) / tally.at(kLabelled);
      result.figures["labelled"] = tally.at(kLabelled);
      result.figures["chance"] = givesClass_ ? kUndefined : 1.0 / static_cast<double>(classes_);
    }
    if (tally.at(kJudged) == 0) return result;
    const auto answersWith = [&](double agreed) {
      const double agreement = std::clamp(agreed / tally.at(kJudged), 0.0, 1.0);
      if (agreement >= kKeptAgreement && centredDb >= kKeptCentredDb) return Answers::Kept;
      return agreement < kLostAgreement ? Answers::Lost : Answers::Degraded;
    };
    result.answers = answersWith(tally.at(kAgreed));
    for (const double change : {1, -1}) {
      if (const Answers other = answersWith(tally.at(kAgreed) + change); other != result.answers)
        result.withOneChanged = other;
    }
    if (result.agreement >= kKeptAgreement && centredDb < kKeptCentredDb)
      result.sentence = tr("{}, but the scores keep only {}", result.sentence, formatDecibels(centredDb));
    result.enough = tally.at(kJudged) >= kEnoughAnswers || result.figure("agreement_high") < kLostAgreement;
    return result;
  }

  void portray(const TaskSample& sample, const TaskTally& /*tally*/, Portrait& portrait) const override {
    const auto reference = sample.outputs.reference[0].values<float>();
    const auto quantized = sample.outputs.quantized[0].values<float>();
    const std::int64_t rows = std::ssize(reference) / classes_;
    std::pair<bool, double> worst{false, -1};
    for (std::int64_t row = 0; row < rows; ++row) {
      ScoreComparison scores;
      if (givesClass_) {
        scores.top = {std::llround(reference[row]), std::llround(quantized[row])};
      } else {
        scores.compare(reading_, reference.subspan(row * classes_, classes_),
                       quantized.subspan(row * classes_, classes_));
      }
      if (std::pair(!scores.agrees(), scores.kl) <= worst) continue;
      worst = {!scores.agrees(), scores.kl};
      portrait.row = row;
      portrait.scores = givesClass_ ? certain(scores.top) : scores.likeliest();
      for (Portrait::Score& score : portrait.scores)
        score.isLabel = sample.labels.size() == rows && score.number == sample.labels[row];
    }
  }

 private:
  static std::vector<Portrait::Score> certain(Sided<std::int64_t> top) {
    if (top.reference == top.quantized) return {{.number = top.reference, .probability = {1, 1}}};
    return {{.number = top.reference, .probability = {1, 0}},
            {.number = top.quantized, .probability = {0, 1}}};
  }

  enum : std::uint8_t {
    kRows,
    kJudged,
    kTies,
    kAgreed,
    kKl,
    kSignal,
    kNoise,
    kLabelled,
    kReferenceRight,
    kRight
  };

  ScoreReading reading_;
  bool givesClass_;
  std::int64_t classes_;
};

/// Empty if the output does not look like classes.
std::string whyClasses(const TaskClues& clues, const OutputClue& output) {
  const Shape& shape = output.values.shape();
  if (output.whole)
    return output.madeBy({"ArgMax"}) && shape.size() <= 2 ? tr("it is the index of the highest score") : "";
  if (shape.empty() || output.values.size() < 2 || output.likeAnInput) return {};
  const bool oneList = std::ranges::max(shape) == output.values.size();
  const bool listForEachRow = shape.size() == 2 && shape[1] > 1;
  const bool listForEachToken = shape.size() == 3 && clues.tokens && shape[2] > 1;
  if (output.madeBy({"Softmax", "LogSoftmax"}) && (oneList || listForEachRow || listForEachToken))
    return tr("it comes from a Softmax");
  // Several labels may hold at once after a Sigmoid, and a bounded result is a quantity.
  if (output.madeBy({"Sigmoid", "Tanh"}) || output.clamped) return {};
  if (oneList || (listForEachRow && output.madeBy({"MatMul"}))) return tr("it is one list of scores");
  return listForEachToken && output.name.find("logits") != std::string::npos
             ? tr("it is a list of scores for each token")
             : "";
}

}  // namespace

std::unique_ptr<Task> recogniseClasses(const TaskClues& clues) {
  const OutputClue& output = clues.outputs.front();
  const std::string reason = whyClasses(clues, output);
  const bool readable =
      output.whole || (output.values.rank() > 0 && (output.values.dim(-1) > 1 || !reason.empty()));
  if (clues.insisted ? !readable : reason.empty()) return nullptr;
  auto task = std::make_unique<ClassesTask>(output);
  task->outputs = {output.index};
  task->reason = reason;
  return task;
}

}  // namespace ql
