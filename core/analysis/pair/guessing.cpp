#include "core/analysis/pair/guessing.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace ql {
namespace {

/// A guess explains the count of right answers, and a model that knew half of the rest does not.
bool guesses(const TaskResult& task) {
  constexpr double kStandardErrors = 2;
  /// Among many classes a lucky guess is rare, yet a few right answers are no sign of sound inputs.
  constexpr double kLeastMargin = 0.05;
  const double count = task.figure("labelled");
  const auto marginOf = [&](double share) {
    return kStandardErrors * std::sqrt(share * (1 - share) / count);
  };
  const double accuracy = task.figure("reference_accuracy");
  const double chance = task.figure("chance");
  const double modest = (1 + chance) / 2;
  return accuracy <= chance + std::max(kLeastMargin, marginOf(chance)) &&
         accuracy < modest - marginOf(modest);
}

}  // namespace

std::optional<InputNotice> noticeOfGuessing(const Judgement& judgement) {
  // The labels belong to one output only.
  const TaskResult* best = nullptr;
  for (const TaskResult& task : judgement.tasks) {
    if (std::isnan(task.figure("reference_accuracy"))) continue;
    if (!guesses(task)) return std::nullopt;
    if (best == nullptr || task.figure("reference_accuracy") > best->figure("reference_accuracy"))
      best = &task;
  }
  if (best == nullptr) return std::nullopt;
  return InputNotice{.text = tr("The reference gets {:.1f}% of the labels right, and chance gives {:.1f}%. "
                                "Check the preparation of the "
                                "inputs, and the order and numbering of the labels.",
                                100 * best->figure("reference_accuracy"), 100 * best->figure("chance")),
                     .warns = true};
}

}  // namespace ql
