#include "core/analysis/tasks/task.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace ql {

const char* nameOf(Answers answers) {
  constexpr std::array kNames{trLater("kept"), trLater("degraded"), trLater("lost"), trLater("unknown")};
  return kNames.at(static_cast<std::size_t>(answers));
}

std::span<const TaskFigure> taskFigures() {
  using enum Unit;
  static constexpr TaskFigure kFigures[]{
      {"agreement_low", trLater("At least (95%)"), Share},
      {"agreement_high", trLater("At most (95%)"), Share},
      {"accuracy", trLater("Accuracy"), Share},
      {"reference_accuracy", trLater("Reference accuracy"), Share},
      {"chance", trLater("Chance"), Share},
      {"labelled", trLater("With a label"), Number},
      {"kl", trLater("KL divergence"), Number},
      {"kl_error", trLater("KL, standard error"), Number},
      {"kl_99", trLater("KL, 99th percentile"), Number},
      {"perplexity_ratio", trLater("Perplexity ratio"), Number},
      {"perplexity_ratio_error", trLater("Ratio, standard error"), Number},
      {"reference_perplexity", trLater("Reference perplexity"), Number},
      {"centred_sqnr_db", trLater("SQNR without offset"), Decibels},
      {"worst_part_sqnr_db", trLater("Worst part"), Decibels},
      {"cosine", trLater("Cosine"), Cosine},
      {"cosine_error", trLater("Cosine, standard error"), Number},
      {"neighbours_kept", trLater("Nearest neighbours kept"), Share},
      {"found_at_half", trLater("Found at IoU 0.5"), Share},
      {"new_boxes", trLater("New boxes"), Number},
      {"pixel_agreement", trLater("Pixel agreement"), Share},
      {"worst_class_iou", trLater("Worst class's IoU"), Number},
      {"worst_class", trLater("Worst class"), Number},
      {"near_ties", trLater("Near ties"), Number},
      {"count", trLater("Judged"), Number},
  };
  return kFigures;
}

double Judgement::loss() const {
  double sum = tasks.empty() ? kUndefined : 0;
  for (const TaskResult& task : tasks) sum += std::isnan(task.loss) ? 0 : task.loss;
  return sum;
}

double& TaskTally::operator[](std::size_t index) {
  if (index >= sums.size()) sums.resize(index + 1);
  return sums[index];
}

void TaskTally::merge(const TaskTally& other) {
  for (std::size_t index = 0; index < other.sums.size(); ++index) (*this)[index] += other.sums[index];
  spread.merge(other.spread);
  text.merge(other.text);
  vectors.insert(other.vectors.begin(), other.vectors.end());
}

void Task::portray(const TaskSample& sample, const TaskTally& /*tally*/, Portrait& portrait) const {
  constexpr std::int64_t kPoints = 256;
  const auto reference = sample.outputs.reference[0].values<float>();
  const auto quantized = sample.outputs.quantized[0].values<float>();
  // Of a longer output, the stretch with the largest error.
  std::pair<double, std::int64_t> worst{-1, 0};
  for (std::int64_t start = 0; start == 0 || start + kPoints <= std::ssize(reference); start += kPoints) {
    double squares = 0;
    for (std::int64_t index = start; index < std::min<std::int64_t>(start + kPoints, std::ssize(reference));
         ++index)
      squares += std::pow(quantized[index] - reference[index], 2);
    if (std::isnan(squares)) squares = HUGE_VAL;
    if (squares > worst.first) worst = {squares, start};
  }
  for (const Side side : kSides) {
    const auto rest = sample.outputs[side][0].values<float>().subspan(worst.second);
    portrait.curves[side].assign(rest.begin(),
                                 rest.begin() + std::min<std::int64_t>(kPoints, std::ssize(rest)));
  }
}

std::string nameOfClass(const std::map<std::int64_t, std::string>& names, std::int64_t number) {
  const auto found = names.find(number);
  return found == names.end() ? tr("class {}", number) : found->second;
}

bool OutputClue::madeBy(std::initializer_list<std::string_view> kinds) const {
  return std::ranges::count(kinds, maker) > 0;
}

void setAgreement(TaskResult& result, double agreed, double count) {
  constexpr double kZ = 1.96;
  result.figures["count"] = count;
  if (count == 0) return;
  const double share = result.agreement = agreed / count;
  const double pull = kZ * kZ / count;
  const double reach = kZ * std::sqrt((share * (1 - share) + pull / 4) / count);
  result.figures["agreement_low"] = std::max(0.0, (share + pull / 2 - reach) / (1 + pull));
  result.figures["agreement_high"] = std::min(1.0, (share + pull / 2 + reach) / (1 + pull));
}

}  // namespace ql
