// graph-differs: operands or outputs in another order, another activation, another length of output.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// An operator that is merely spelled otherwise keeps far more than this.
constexpr double kComputesOtherwiseDb = 20;

/// Calibration may have seen what the changed graph computes, so later ranges are no faults of their own.
void addWithRangesToSuit(Examination& examination, Suspect suspect) {
  suspect.fixes = {examination.fixAt(FixKind::RestoreNodes, {suspect.finding.layer})};
  if (const Fixes ranges = examination.rangesToSuit(suspect.finding.layer); !ranges.empty()) {
    addFixes(suspect.fixes, ranges);
    suspect.remedy = tr("{}, with ranges to suit,", suspect.remedy);
  }
  examination.suspects.push_back(std::move(suspect));
}

void examineOperands(Examination& examination, int index, const std::map<int, int>& partners) {
  static const std::set<std::string> kOrdered{"Concat", "Sub", "Div", "Pow", "MatMul", "Where"};
  const Layer& layer = examination.layer(index);
  const Group& reference = examination.pair.groupOf(layer, Side::Reference);
  const Group& quantized = examination.pair.groupOf(layer, Side::Quantized);
  if (!kOrdered.contains(reference.kind) || reference.kind != quantized.kind) return;
  std::vector<int> wanted;
  wanted.reserve(reference.inputs.size());
  for (const int input : reference.inputs)
    wanted.push_back(partners.contains(input) ? partners.at(input) : kNone);
  if (wanted == quantized.inputs || !std::ranges::is_permutation(wanted, quantized.inputs)) return;

  std::vector<std::string> order;
  order.reserve(wanted.size());
  for (const int input : quantized.inputs)
    order.push_back(std::to_string(std::ranges::find(wanted, input) - wanted.begin() + 1));
  Suspect suspect{
      .finding = examination.findingAt(
          index, FindingKind::GraphDiffers,
          tr("“{}” takes its operands in another order than the reference.", examination.nameOf(index)),
          tr("The quantized model's {} reads the reference's operands in the order {}.", quantized.kind,
             join(order, ", ")),
          tr("Convert the model again, or swap the node's inputs. No setting of the quantizer mends this.")),
      .dependsOnData = false,
      .remedy = tr("Computing this layer as the reference does"),
      .covers = {index}};

  addWithRangesToSuit(examination, std::move(suspect));
}

void examineOperator(Examination& examination, int index) {
  static const std::set<std::string> kActivations{
      "Clip",      "LeakyRelu", "PRelu", "Elu",      "Selu", "Sigmoid", "HardSigmoid",
      "HardSwish", "Tanh",      "Gelu",  "Softplus", "Mish", "MaxPool", "AveragePool"};
  const Layer& layer = examination.layer(index);
  const Sided<std::string> kinds{examination.pair.groupOf(layer, Side::Reference).kind,
                                 examination.pair.groupOf(layer, Side::Quantized).kind};
  if (kinds.reference == kinds.quantized || !kActivations.contains(kinds.reference) ||
      !kActivations.contains(kinds.quantized))
    return;
  addWithRangesToSuit(
      examination,
      {.finding = examination.findingAt(
           index, FindingKind::GraphDiffers,
           tr("“{}” is another operator than the reference's.", examination.nameOf(index)),
           tr("The reference has {} here, and the quantized model {}. The layer's own SQNR is {}.",
              kinds.reference, kinds.quantized, examination.comparison.layers[index].own.text()),
           tr("Turn off the conversion that replaces it, or fine-tune the model with the new operator.")),
       .dependsOnData = false,

       .remedy = tr("Computing this layer as the reference does"),
       .covers = {index}});
}

void remark(Examination& examination, const OutputResult& output, std::string title, std::string evidence,
            std::string advice) {
  examination.remarks.push_back({.kind = FindingKind::GraphDiffers,
                                 .severity = Severity::Warning,
                                 .reference = examination.comparison.nameOf(output),
                                 .layer = output.layer,
                                 .title = std::move(title),
                                 .evidence = std::move(evidence),
                                 .advice = std::move(advice)});
}

void examineOutputs(Examination& examination) {
  const Comparison& comparison = examination.comparison;
  const std::vector<ValueId>& listed = comparison.models.quantized->graph().outputs;
  std::map<ValueId, std::size_t> places;
  for (std::size_t place = 0; place < listed.size(); ++place) places.emplace(listed[place], place + 1);
  std::vector<std::size_t> order;
  bool toldLength = false;
  for (int index = 0; index < comparison.outputs.size(); ++index) {
    const OutputResult& output = comparison.outputs[index];
    if (!places.contains(output.values.quantized)) continue;
    order.push_back(places.at(output.values.quantized));
    const auto& reference = comparison.shapes.reference[output.values.reference];
    const auto& quantized = comparison.shapes.quantized[output.values.quantized];
    if (!reference || !quantized || elementCount(*reference) == elementCount(*quantized) ||
        examination.pair.judge().isJudgedAs(index, TaskKind::Boxes) || std::exchange(toldLength, true))
      continue;
    remark(examination, output,
           tr("The output “{}” has another length than the reference's.", comparison.nameOf(output)),
           tr("On the first sample it is {} in the reference, and {} in the quantized model.",
              formatShape(*reference), formatShape(*quantized)),
           tr("If the model predicts that length itself, leave the layers that do so in float."));
  }
  // Formats order their outputs by rules of their own, and nobody reads one by the other's positions.
  if (std::ranges::is_sorted(order) ||
      comparison.models.reference->file->format != comparison.models.quantized->file->format)
    return;
  constexpr std::size_t kMostListed = 8;
  remark(
      examination, comparison.outputs.front(), tr("The quantized model lists its outputs in another order."),
      tr("The reference's outputs are its outputs {}. They were paired rightly here, but an application that "
         "reads them by position gets the wrong ones.",
         fmt::format(
             "{}", fmt::join(order.begin(),
                             order.begin() + static_cast<std::ptrdiff_t>(std::min(order.size(), kMostListed)),
                             ", "))),
      tr("Read the outputs by name, or through the model's signature."));
}

}  // namespace

void examineGraphs(Examination& examination) {
  std::map<int, int> partners;
  for (const GroupPair& pair : examination.pair.matching().groups)
    partners[pair.groups.reference] = pair.groups.quantized;
  for (int index = 0; index < examination.comparison.layers.size(); ++index) {
    if (examination.layer(index).firstStage.quantized > 0 ||
        !(examination.comparison.layers[index].own.rank() < kComputesOtherwiseDb))
      continue;
    examineOperands(examination, index, partners);
    examineOperator(examination, index);
  }
  examineOutputs(examination);
}

}  // namespace ql
