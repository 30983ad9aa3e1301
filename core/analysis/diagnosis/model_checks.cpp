#include "core/analysis/diagnosis/model_checks.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/examination.h"
#include "core/analysis/diagnosis/rules/bias_scale.h"
#include "core/analysis/diagnosis/rules/float_weights.h"
#include "core/analysis/diagnosis/validity.h"
#include "core/analysis/fixes/advice.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// A tool that widens a scale to make room for a bias leaves it a little below the end.
constexpr double kAtTheEnd = 0.99999;
constexpr double kSameScaleShare = 0.01;
/// Without the reference only a gross imbalance shows, and in few bits none does.
constexpr double kImbalanceRatio = 32;
constexpr int kFewestBitsJudged = 6;

class ModelChecker {
 public:
  ModelChecker(const OpenModel& model, const DataFlow& flow)
      : model_(model), plan_(*model.plan), flow_(flow) {}

  std::vector<Finding> check() {
    for (const StepId id : flow_.steps()) {
      const Step& step = plan_.step(id);
      if (step.meaning.role == Role::Dequantize) checkScalesAgree(id);
      if (flow_.weightsOf(step) == kNone || !step.meaning.channelAxis || step.outputs[0] == kNone) continue;
      const Step* next = onlyReaderOf(step);
      const auto bias =
          biasScalesOf(flow_, step, next != nullptr && flow_.dataInputs(*next).size() == 1 ? *next : step);
      if (const auto ratio = bias ? bias->mismatch() : std::nullopt) {
        add(step, FindingKind::BiasScale, fusedBiasTitle(nameOf(step)), fusedBiasEvidence(*ratio),
            fusedBiasAdvice(), pictureOf(*bias));
      }
      checkBiasFits(step, bias);
      checkChannels(step);
      checkShifts(step, bias);
    }
    return std::move(findings_);
  }

 private:
  const std::string& nameOf(const Step& step) const { return model_.names.ofNode(step.node); }

  const Step* onlyReaderOf(const Step& step) const {
    if (step.outputs.empty() || step.outputs[0] == kNone || flow_.readers(step.outputs[0]).size() != 1)
      return nullptr;
    return &plan_.step(flow_.readers(step.outputs[0])[0]);
  }

  void add(const Step& step, FindingKind kind, std::string title, std::string evidence, std::string advice,
           std::optional<Picture> picture = {}) {
    const std::vector<ValueId>& outputs = plan_.graph().nodes[step.node].outputs;
    Fixes fixes;
    if (kind == FindingKind::BiasScale) fixes = {{FixKind::RequantizeBiases}};
    if (kind == FindingKind::ChannelImbalance) fixes = {{FixKind::PerChannel}};
    if (const std::string specific = adviceOn(fixes, model_, step.node); !specific.empty())
      advice += " " + specific;
    findings_.push_back(
        {.kind = kind,
         .severity = Severity::Warning,
         .reference = outputs.empty() || outputs[0] == kNone ? "" : plan_.graph().values[outputs[0]].name,
         .node = step.node,
         .title = std::move(title),
         .evidence = std::move(evidence),
         .advice = std::move(advice),
         .picture = std::move(picture),
         .fixes = std::move(fixes)});
  }

  void checkScalesAgree(StepId id) {
    const Step& step = plan_.step(id);
    const StepId maker = flow_.producer(step.inputs[0]);
    if (maker == kNone || plan_.step(maker).meaning.role != Role::Quantize) return;
    const Quantization made = flow_.quantizationOf(maker);
    const Quantization read = flow_.quantizationOf(id);
    if (!made.perTensor() || !read.perTensor()) return;
    if (std::abs(read.scale.item() / made.scale.item() - 1) < kSameScaleShare &&
        read.zeroPointAt(0) == made.zeroPointAt(0))
      return;
    add(step, FindingKind::ScaleMismatch,
        tr("“{}” reads codes with other parameters than they were made with.", nameOf(step)),
        tr("They were made with scale {:.4g} and zero point {:.0f}, and are read with {:.4g} and {:.0f}.",
           made.scale.item(), made.zeroPointAt(0), read.scale.item(), read.zeroPointAt(0)),
        tr("Unless a multiplication was folded in on purpose, give both the same scale and zero point."));
  }

  void checkBiasFits(const Step& step, const std::optional<BiasScales>& scales) {
    const Tensor bias =
        scales && scales->bias.grid.bits() == 32 ? constantOrAbsent(plan_, flow_.biasOf(step)) : Tensor();
    std::int64_t saturated = 0;
    for (std::int64_t channel = 0; channel < bias.size(); ++channel) {
      const double end = scales->bias.rangeAt(channel % scales->bias.scale.size()).second;
      saturated += end > 0 && std::abs(bias.at(channel)) >= kAtTheEnd * end ? 1 : 0;
    }
    if (saturated == 0) return;
    add(step, FindingKind::BiasScale, tr("The bias of “{}” does not fit its integers.", nameOf(step)),
        tr("{} of its {} values lie at the very end of int32, where they were cut off.", saturated,
           bias.size()),
        tr("Give the bias a larger scale; where it follows from the weight scale, raise that for these "
           "channels, whose weights are nearly zero."));
  }

  void checkChannels(const Step& step) {
    const Quantization given = flow_.quantizationBehind(flow_.weightsOf(step));
    if (!given.perTensor() || isFloat(given.grid.codeType) || given.grid.bits() < kFewestBitsJudged) return;
    const Tensor weights = constantOrAbsent(plan_, flow_.weightsOf(step));
    if (weights.size() == 0 || weights.rank() < (step.meaning.op == "MatMul" ? 2 : 3)) return;
    const std::vector<double> largest =
        step.meaning.weights->layout == WeightLayout::IO && weights.rank() == 2
            ? largestAlong(toFloat(weights), 1)
            : largestOfChannels(outputMajorOf(step, toFloat(weights)));
    const double typical = medianOf(largest);
    // Half the channels all zero may be pruning, which the rounded weights alone cannot tell apart.
    if (typical == 0 || std::ranges::max(largest) < kImbalanceRatio * typical) return;
    const double scale = std::abs(given.scale.item());
    add(step, FindingKind::ChannelImbalance,
        tr("One scale serves weight channels of very different size in “{}”.", nameOf(step)),
        tr("Half of its channels use at most {:.0f} of the {:.0f} levels.",
           1 + 2 * std::round(typical / scale), given.grid.highest - given.grid.lowest + 1),
        tr("Quantize these weights per channel, or equalize the channels first."),
        Picture{.title = tr("Each channel's largest weight, and one step of the scale"),
                .xLabel = tr("channel"),
                .yLabel = tr("largest magnitude"),
                .bars = largest,
                .band = std::pair(0.0, scale),
                .bandLabel = tr("one step"),
                .logarithmic = true});
  }

  std::optional<int> positionOf(StepId rounding) const {
    if (rounding == kNone || plan_.step(rounding).meaning.spelling != "FixNeuron") return std::nullopt;
    const Quantization given = flow_.quantizationOf(rounding);
    return given.perTensor() && given.scale.item() > 0
               ? std::optional(static_cast<int>(std::lround(-std::log2(given.scale.item()))))
               : std::nullopt;
  }

  /// The first rounding after a layer's bias and activation.
  std::optional<int> outputPositionOf(const Step& head) const {
    for (const Step* step = onlyReaderOf(head);
         step != nullptr && flow_.dataInputs(*step).size() == 1 && !step->meaning.weights;
         step = onlyReaderOf(*step)) {
      if (rounds(step->meaning.role)) return positionOf(flow_.producer(step->outputs[0]));
    }
    return std::nullopt;
  }

  /// A DPU aligns the bias and cuts the sum by shifts of limited size.
  void checkShifts(const Step& step, const std::optional<BiasScales>& bias) {
    const auto input = positionOf(flow_.roundingBehind(step.inputs[0]));
    const auto weights = positionOf(flow_.roundingBehind(flow_.weightsOf(step)));
    const auto output = outputPositionOf(step);
    if (!input || !weights || !output) return;
    const std::string title = tr("The positions of “{}” break the DPU's shift limits.", nameOf(step));
    const int cut = *weights + *input - *output;
    if (cut < 0 || cut > 16) {
      add(step, FindingKind::RuntimeRisk, title,
          tr("shift_cut is weights {} + input {} − output {} = {}, outside 0 to 16.", *weights, *input,
             *output, cut),
          tr("Move the weights' position to {}, or quantize again and let the tool adjust it.",
             *weights + std::clamp(cut, 0, 16) - cut));
      return;
    }
    if (!bias || !bias->bias.perTensor() || bias->bias.scale.item() <= 0) return;
    const auto position = static_cast<int>(std::lround(-std::log2(bias->bias.scale.item())));
    const int shift = *weights + *input - position;
    const int least = std::min(0, cut - 16);
    if (shift >= least && shift <= 16) return;
    add(step, FindingKind::RuntimeRisk, title,
        tr("shift_bias is weights {} + input {} − bias {} = {}, outside {} to 16.", *weights, *input,
           position, shift, least),
        tr("Move the bias's position to {}, or quantize again and let the tool adjust it.",
           position + shift - std::clamp(shift, least, 16)));
  }

  const OpenModel& model_;
  const Plan& plan_;
  const DataFlow& flow_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> checkModel(const OpenModel& model) {
  std::vector<Finding> findings = invalidFindings(model);
  const DataFlow flow(*model.plan);
  std::ranges::move(ModelChecker(model, flow).check(), std::back_inserter(findings));
  // A model without any quantizer is a float model, and meant to be.
  if (auto unrounded = model.quantizers.empty() ? std::nullopt : floatWeightsFinding(model, flow))
    findings.push_back(*std::move(unrounded));
  return findings;
}

}  // namespace ql
