#include "core/repair/outcome_text.h"

#include <algorithm>

namespace ql::repair {
namespace {

/// ONNX Runtime takes three to four times the reference's time for such a convolution, and half for the
/// others.
constexpr double kSlowerThanReference = 0.15;
constexpr double kWorthTelling = 0.005;

void addChangedPorts(const Graph& before, const Graph& after, std::vector<std::string>& notes) {
  for (const auto* ports : {&after.inputs, &after.outputs}) {
    for (const ValueId id : *ports) {
      const Value& now = after.values[id];
      const ValueId old = before.findValue(now.name);
      if (!now.quantization || old == kNone || !before.values[old].quantization ||
          sameRounding(*now.quantization, *before.values[old].quantization))
        continue;
      notes.push_back(
          tr("“{}” now has the scale {:.6g} and the zero point {:g}. An application must take them from the "
             "file.",
             now.name, now.quantization->scale.at(0), now.quantization->zeroPointAt(0)));
    }
  }
}

}  // namespace

std::string headlineOf(const Outcome& outcome, bool wasQuantized) {
  if (outcome.foundNothing() && wasQuantized)
    return tr("Nothing better was found, so the model stays as it was.");
  const Comparison& after = *outcome.after;
  if (after.verdict.answers == Answers::Unknown)
    return tr("The model was built again. {}", after.verdict.headline);
  const std::string& figures = after.judgement.tasks.front().sentence;
  if (after.verdict.answers == Answers::Lost)
    return tr("The answers are still lost in the repaired model: {}.", figures);
  return after.verdict.answers == Answers::Kept
             ? tr("The repaired model keeps the answers: {}.", figures)
             : tr("The answers are still degraded in the repaired model: {}.", figures);
}

std::vector<std::string> notesOnUse(const Outcome& outcome, const Cost& cost) {
  std::vector<std::string> notes;
  if (cost.unfused > kSlowerThanReference) {
    notes.push_back(tr(
        "It may run slower than the reference: convolutions with {} of the multiplications have no rounded "
        "result, so ONNX Runtime computes them in float. To avoid that, leave out the fix float-tensors.",
        formatShare(cost.unfused)));
  } else if (cost.unfused + cost.widened > kWorthTelling) {
    notes.push_back(tr("{} of the multiplications run in float or on wider integers.",
                       formatShare(cost.unfused + cost.widened)));
  }
  addChangedPorts(outcome.before->models.quantized->graph(), outcome.after->models.quantized->graph(), notes);
  return notes;
}

}  // namespace ql::repair
