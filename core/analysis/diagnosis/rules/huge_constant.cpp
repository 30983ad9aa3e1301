// huge-constant: a mask's or a pad's constant sets the range of the real values that it is joined with.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// Masks use -10000 and up. No learned scalar that is added or selected comes near.
constexpr double kHuge = 5e3;
/// A range that reaches this part of the constant was set by it.
constexpr double kReachesConstant = 0.1;

/// The size of a step's huge constant operand, or 0. A mask that was folded into a table holds little else.
double hugeOperandOf(const Plan& plan, const Step& step) {
  static const std::set<std::string> kTakers{"Mul",    "Where",          "Add", "Sub", "Pad", "Select", "Max",
                                             "Expand", "ConstantOfShape"};
  double size = 0;
  for (const SlotId input : kTakers.contains(step.meaning.op) ? step.inputs : Slots()) {
    const Tensor constant = constantOrAbsent(plan, input);
    if (!constant || !isFloat(constant.type())) continue;
    const std::vector<double> values = constant.toDoubles();
    const double lowest = values.empty() ? 0 : std::ranges::min(values);
    const bool twoValued =
        std::ranges::all_of(values, [&](double value) { return value == lowest || value == 0; });
    if (twoValued && (lowest < 0 || step.meaning.op != "Mul" || step.inputs.size() == 2))
      size = std::max(size, std::abs(lowest));
  }
  return size >= kHuge ? size : 0;
}

struct Taint {
  ById<SlotId, double> sizes;  ///< Of the constant that a slot holds somewhere.
  std::set<StepId> steps;
  StepId join;  ///< The first step that puts it beside real values.
};

/// Follows each huge constant for as long as it stays in the tensor, and keeps it only if it ends where it is
/// meant to: in a Softmax or a maximum.
Taint followConstants(const DataFlow& flow) {
  static const std::set<std::string> kKeepers{"Add",    "Sub",    "Mul",    "Div",  "Where",
                                              "Select", "Max",    "Min",    "Clip", "Expand",
                                              "Slice",  "Concat", "Gather", "Tile", "Trilu"};
  static const std::set<std::string> kEnds{"Softmax", "LogSoftmax", "MaxPool", "ReduceMax",
                                           "TopK",    "ArgMax",     "Sigmoid", "Exp"};
  const Plan& plan = flow.plan();
  Taint taint{ById<SlotId, double>(plan.slotCount())};
  for (const StepId id : flow.steps()) {
    const Step& step = plan.step(id);
    if (step.outputs.empty() || step.outputs[0] == kNone || plan.isConstant(step.outputs[0]) ||
        step.meaning.role == Role::Describe)
      continue;
    double size = hugeOperandOf(plan, step);
    for (const SlotId input :
         isTransparent(step.meaning.role) || kKeepers.contains(step.meaning.op) ? step.inputs : Slots())
      size = std::max(size, input == kNone ? 0 : taint.sizes[input]);
    taint.sizes[step.outputs[0]] = size;
  }
  ById<SlotId, bool> ends(plan.slotCount());
  for (const StepId id : flow.steps() | std::views::reverse) {
    const Step& step = plan.step(id);
    if (step.outputs.empty() || step.outputs[0] == kNone) continue;
    const bool tainted = taint.sizes[step.outputs[0]] > 0 && ends[step.outputs[0]];
    if (tainted) taint.steps.insert(id);
    if (tainted && (step.meaning.op == "Pad" || step.meaning.op == "Add" || step.meaning.op == "Where" ||
                    step.meaning.op == "Select"))
      taint.join = id;
    for (const SlotId input : step.inputs) {
      if (input != kNone && (tainted || kEnds.contains(step.meaning.op))) ends[input] = true;
    }
  }
  return taint;
}

/// A mask that merely becomes minus infinity does no harm. It has to be what the first NaN comes from.
bool givesNonFiniteOutput(const Examination& examination, const Taint& taint) {
  const Comparison& comparison = examination.comparison;
  if (std::ranges::count(comparison.outputs, Outcome::NonFinite,
                         [](const OutputResult& output) { return output.error.outcome; }) == 0)
    return false;
  const DataFlow& flow = examination.pair.anatomy(Side::Quantized).flow();
  for (int index = 0; index < comparison.layers.size(); ++index) {
    const StepId head = examination.pair.groupOf(examination.layer(index), Side::Quantized).stages[0].step;
    if (comparison.layers[index].accumulated.outcome != Outcome::NonFinite || taint.steps.contains(head))
      continue;
    return head != kNone && std::ranges::any_of(flow.dataInputs(flow.plan().step(head)), [&](SlotId input) {
             return taint.steps.contains(flow.producer(input));
           });
  }
  return false;
}

}  // namespace

void examineHugeConstants(Examination& examination) {
  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  const Taint taint = followConstants(model.flow());
  if (taint.join == kNone) return;
  const RoundingSites& sites = examination.sites;
  const bool overflows = givesNonFiniteOutput(examination, taint);
  double constant = 0;
  double step = 0;
  const std::vector<int> set = sites.where([&](const RoundingSite& site) {
    if (!std::ranges::any_of(site.removal.steps,
                             [&](const auto& entry) { return taint.steps.contains(entry.first); }))
      return false;
    const double size =
        std::min(taint.sizes[model.plan().step(site.step).outputs[0]], infoOf(DType::Float32).highest);
    if (site.subject == RoundingSite::Subject::Half) return overflows;
    if (site.isStored() || site.quantizer == kNone) return false;
    const Quantization& given = examination.comparison.quantizerAt(site.quantizer)->quantization;
    if (given.scale && std::max(-given.range().first, given.range().second) < kReachesConstant * size)
      return false;
    constant = std::max(constant, size);
    step = std::max(step,
                    given.perTensor() ? given.scale.item() : size / (given.grid.highest - given.grid.lowest));
    return true;
  });
  if (set.empty()) return;

  Suspect suspect{.alwaysTold = true, .remedy = tr("Leaving the tensors that hold it in float")};
  suspect.roundings = sites.withTied(set);
  std::vector<int> biases;
  for (const int index : suspect.roundings) {
    if (sites[index].layer != kNone) suspect.explains.insert(sites[index].layer);
    if (sites[index].quantizer != kNone)
      std::ranges::copy(
          examination.patcher.biasesScaledBy(*examination.comparison.quantizerAt(sites[index].quantizer)),
          std::back_inserter(biases));
  }
  std::ranges::copy(sites.where([&](const RoundingSite& site) {
    return site.subject == RoundingSite::Subject::Constant && taint.steps.contains(site.step);
  }),
                    std::back_inserter(suspect.roundings));
  suspect.fixes = examination.patcher.fixesRemoving(suspect.roundings);
  if (!biases.empty()) suspect.fixes.push_back(examination.fixAt(FixKind::RestoreBiases, biases));
  if (suspect.explains.empty()) return;
  int layer = examination.pair.matching().layerOfSlot.quantized[model.plan().step(taint.join).outputs[0]];
  if (layer == kNone) layer = *suspect.explains.begin();
  suspect.covers = suspect.explains;
  // The NaN that it causes arises in the Softmax after it.
  for (int later = layer; overflows && later < examination.comparison.layers.size(); ++later)
    suspect.covers.insert(later);

  const bool isPad = model.plan().step(taint.join).meaning.op == "Pad";
  suspect.finding = examination.findingAt(
      layer, FindingKind::HugeConstant,
      isPad ? tr("A pad's huge constant sets the range of “{}”, and the real values round away.",
                 examination.nameOf(layer))
            : tr("A mask's huge constant sets the range of “{}”, and the real values round away.",
                 examination.nameOf(layer)),
      step > 0 ? tr("To hold a constant of size {:.3g}, one step of the scale is {:.3g}. Tensors with such a "
                    "range: {}.",
                    constant, step, suspect.explains.size())
               : tr("The constant does not fit the narrow float that holds it, and becomes infinite."),
      isPad ? tr("Pad with the lowest value that the tensor really takes, such as 0 after a Relu, and "
                 "quantize again.")
            : tr("Leave the mask and the sum with it unquantized, or use a constant just large enough for "
                 "the Softmax, such as -30."));
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
