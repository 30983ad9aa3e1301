// runtime-risk: the file is sound as written, but a runtime computes something else from it.

#include "core/analysis/diagnosis/rules/runtime_risks.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"
#include "core/graph/attributes.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/rounding/quantize.h"
#include "core/stats/tensor_summary.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The error grows by half: more than other samples would change.
constexpr double kLossThatMattersDb = 2;
/// A loss that leaves this much of an output changes no answer.
constexpr double kStillAmpleDb = 35;
constexpr std::int64_t kSamplesOfRisk = 4;
/// A batch's range must be so many times a usual sample's to cost it two bits.
constexpr double kWiderInBatch = 4;

/// Calls `visit` for each ONNX node of that operator between Q/DQ nodes, which ONNX Runtime fuses, or fused
/// already.
void forEachFused(Examination& examination, const char* op,
                  const std::function<void(int layer, StepId head, const Node&)>& visit) {
  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  for (int index = 0; index < examination.comparison.layers.size(); ++index) {
    const Layer& layer = examination.layer(index);
    const StepId head = examination.pair.groupOf(layer, Side::Quantized).stages[0].step;
    if (head == kNone || layer.firstStage.quantized > 0 || layer.rounding == kNone ||
        !examination.measured(index))
      continue;
    const Step& step = model.plan().step(head);
    const Node& node = model.plan().graph().nodes[step.node];
    if ((node.op == op || node.op == std::string("QLinear") + op) &&
        model.flow().roundingBehind(step.inputs[0]) != kNone)
      visit(index, head, node);
  }
}

void examinePoolEdge(Examination& examination, int layer, StepId head, const Node& node) {
  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  const Sighting* input = model.sighting(node.inputs[0]);
  const Sighting* result = model.sighting(node.outputs[0]);
  if (attributeOr<std::int64_t>(node, "ceil_mode", 0) == 0 ||
      attributeOr<std::int64_t>(node, "count_include_pad", 0) == 0 ||
      attributeOr<std::int64_t>(node, "channels_last", 0) != 0 || input == nullptr || result == nullptr)
    return;
  const Ints kernel = attributeOr(node, "kernel_shape", Ints());
  const Ints strides = attributeOr(node, "strides", Ints(kernel.size(), 1));
  const Ints pads = attributeOr(node, "pads", Ints(2 * kernel.size(), 0));
  if (strides.size() != kernel.size() || pads.size() != 2 * kernel.size() ||
      input->shape.size() != kernel.size() + 2)
    return;
  // Along each axis, the part of each window that lies inside the padded input.
  Tensors parts;
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const std::int64_t padded = input->shape[axis + 2] + pads[axis] + pads[axis + kernel.size()];
    std::vector<float> inside;
    inside.reserve(result->shape[axis + 2]);
    for (std::int64_t at = 0; at < result->shape[axis + 2]; ++at)
      inside.push_back(static_cast<float>(std::min(kernel[axis], padded - at * strides[axis])) /
                       static_cast<float>(kernel[axis]));
    if (!inside.empty() && inside.back() < 1)
      parts.push_back(alongAxis(Tensor::list(inside), static_cast<std::int64_t>(axis) + 2,
                                static_cast<int>(kernel.size()) + 2));
  }
  if (parts.empty()) return;
  RuntimeRisk risk{examination.findingAt(
      layer, FindingKind::RuntimeRisk,
      tr("ONNX Runtime would get the edge of the average pool “{}” wrong.", examination.nameOf(layer)),
      tr("It has ceil_mode=1 and count_include_pad=1, and windows that hang over the edge. ONNX Runtime, up "
         "to 1.32 at least, runs it as a QLinearAveragePool that divides those by the whole kernel."),
      tr("Export the pool with count_include_pad=0 if it has no padding, pad its input so that the windows "
         "fit, or leave it out of the quantization."))};
  risk.emulation.change(head, {.afterwards = [parts, shape = result->shape](Tensor pooled) {
                          for (const Tensor& part : pooled.shape() == shape ? parts : Tensors())
                            pooled = binary(BinaryOp::Mul, pooled, part);
                          return pooled;
                        }});
  addRisk(examination, std::move(risk));
}

void examineGemmAlpha(Examination& examination, int layer, StepId head, const Node& node) {
  const DataFlow& flow = examination.pair.anatomy(Side::Quantized).flow();
  const double alpha = attributeOr(node, "alpha", 1.0);
  const Tensor bias = constantOrAbsent(flow.plan(), flow.biasOf(flow.plan().step(head)));
  if (alpha == 1 || !bias || attributeOr(node, "beta", 1.0) != 1) return;
  RuntimeRisk risk{examination.findingAt(
      layer, FindingKind::RuntimeRisk,
      tr("Some versions of ONNX Runtime would multiply the bias of “{}” by its alpha.",
         examination.nameOf(layer)),
      tr("This Gemm has a bias and an alpha of {:g}. ONNX Runtime 1.19.2 fuses it to a QGemm that scales "
         "both; 1.32 does not.",
         alpha),
      tr("Fold alpha into the weights before quantizing, or use a newer ONNX Runtime."))};
  risk.emulation.change(
      head, {.afterwards = [extra = binary(BinaryOp::Mul, toFloat(bias),
                                           Tensor::scalar(static_cast<float>(alpha - 1)))](
                               const Tensor& product) { return binary(BinaryOp::Add, product, extra); }});
  addRisk(examination, std::move(risk));
}

/// A scale that is taken at run time for a whole tensor is one for all samples of a batch.
void examineBatchScale(Examination& examination) {
  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  const Graph& graph = model.plan().graph();
  const bool batches = std::ranges::any_of(graph.inputs, [&](ValueId input) {
    const auto& shape = graph.values[input].shape;
    return shape && shape->size() > 1 && shape->front().length < 0;
  });
  const std::vector<int> dynamic = examination.sites.where([&](const RoundingSite& site) {
    return site.subject == RoundingSite::Subject::RunTime && site.layer != kNone &&
           examination.comparison.quantizerAt(site.quantizer)->spelling.find("Dynamic") != std::string::npos;
  });
  if (!batches || dynamic.empty() || examination.pair.sampleCount() < 2) return;
  Slots wanted;
  for (const int index : dynamic)
    wanted.push_back(model.plan().step(examination.sites[index].step).inputs[0]);
  std::vector<Range> whole(dynamic.size());
  std::vector<std::vector<double>> widths(dynamic.size());
  examination.trials.observe(
      {}, wanted, examination.trials.mostSamples(), [&](const std::map<SlotId, Tensor>& held) {
        for (std::size_t index = 0; index < wanted.size(); ++index) {
          const Tensor values = toFloat(held.at(wanted[index]));
          if (values.size() == 0) continue;
          const auto [lowest, highest] = std::ranges::minmax(values.values<float>());
          whole[index] = {std::fmin(whole[index].lowest, lowest), std::fmax(whole[index].highest, highest)};
          widths[index].push_back(std::max(0.0F, highest) - std::min(0.0F, lowest));
        }
      });
  RuntimeRisk risk;
  std::pair<double, int> worst{0, kNone};
  for (std::size_t index = 0; index < dynamic.size(); ++index) {
    const RoundingSite& site = examination.sites[dynamic[index]];
    if (!std::isfinite(whole[index].width())) return;
    if (const double ratio = whole[index].width() / medianOf(widths[index]); ratio > worst.first)
      worst = {ratio, site.layer};
    risk.emulation.change(
        site.step, {.rounding = Rerounding{
                        .quantization = quantizationForRange(model.plan().step(site.step).meaning.grid,
                                                             Tensor::scalar(whole[index].lowest),
                                                             Tensor::scalar(whole[index].highest), false)}});
  }
  if (worst.first < kWiderInBatch) return;
  risk.finding = examination.findingAt(
      worst.second, FindingKind::RuntimeRisk,
      tr("In a batch, a sample's result would depend on the other samples."),
      tr("The samples were run one at a time. Every runtime takes one scale for the whole batch at the input "
         "of “{}”, where these samples together span {:.0f} times a usual one's range.",
         examination.nameOf(worst.second), worst.first),
      tr("Run samples one at a time, or leave this node in float."));
  addRisk(examination, std::move(risk));
}

}  // namespace

void addRisk(Examination& examination, RuntimeRisk risk) {
  Trials& trials = examination.trials;
  const std::int64_t samples = std::min(kSamplesOfRisk, trials.mostSamples());
  const std::vector<Score> scores = trials.run(tr("Looking for causes"), {}, {risk.emulation}, samples);
  Finding& finding = examination.remarks.emplace_back(std::move(risk.finding));
  finding.severity = examination.comparison.inputsGenerated ? Severity::Note : Severity::Warning;
  if (!scores[1].ran()) return;
  const double before = scores[0].typicalDb;
  const double after = scores[1].typicalDb;
  const bool matters = before - after >= kLossThatMattersDb && after < kStillAmpleDb;
  if (!matters) finding.severity = Severity::Note;
  finding.proof = Proof{
      .beforeDb = before,
      .afterDb = after,
      .samples = samples,
      .answers = scores[1].judgement.answers(),
      .sentence = matters
                      ? tr("That would take a usual sample's output from {} to about {}.",
                           formatDecibels(before), formatDecibels(after))
                      : tr("That would hardly matter here: a usual sample's output goes from {} to about {}.",
                           formatDecibels(before), formatDecibels(after))};
}

void examineRuntimeRisks(Examination& examination) {
  if (examination.pair.models().quantized->file->format != Format::Onnx) return;
  // One cause is one finding, and each costs a trial.
  for (const auto& [op, examine] :
       {std::pair("AveragePool", &examinePoolEdge), std::pair("Gemm", &examineGemmAlpha)}) {
    const std::size_t before = examination.remarks.size();
    forEachFused(examination, op, [&, rule = examine](int layer, StepId head, const Node& node) {
      if (examination.remarks.size() == before || examination.remarks.back().severity == Severity::Note) {
        const std::size_t earlier = examination.remarks.size();
        rule(examination, layer, head, node);
        if (earlier > before && examination.remarks.size() > earlier)
          examination.remarks.erase(examination.remarks.end() - 2);
      }
    });
  }
  examineBatchScale(examination);
  examineSaturatingProducts(examination);
}

}  // namespace ql
