#include <algorithm>
#include <cmath>

#include "core/report/checkpoint_sections.h"
#include "core/report/saved_report.h"
#include "core/report/sensitivity_report.h"
#include "core/report/text_sections.h"

namespace ql {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t kWorstLayersShown = 5;
constexpr std::size_t kWorstSamplesShown = 3;

std::size_t lettersIn(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string refusalsText(const OpenModel& model, const std::vector<Refusal>& refusals) {
  Rows rows;
  for (const auto& [node, reason] : refusals)
    rows.push_back({model.graph().nodes[node].op, model.names.ofNode(node), reason});
  return textTable(tr("Nodes of {} that cannot run", fileNameOf(model.file->path)), rows);
}

Rows valueRows(const Graph& graph, const std::vector<ValueId>& ids) {
  Rows rows;
  for (const ValueId id : ids) {
    const Value& value = graph.values[id];
    rows.push_back({value.type ? std::string(nameOf(*value.type)) : "?",
                    value.shape ? formatShape(*value.shape) : "?", value.name});
  }
  return rows;
}

Rows outputRows(const Comparison& comparison) {
  Rows rows;
  for (const OutputResult& output : comparison.outputs) {
    std::string remark = output.whyNotMeasured;
    if (!std::isnan(output.top1Agreement)) remark = tr("top-1 agreement {:.1f}%", 100 * output.top1Agreement);
    if (!std::isnan(output.accuracy.reference)) {
      remark =
          tr("top-1 agreement {:.1f}%, accuracy {:.1f}% against the reference's {:.1f}%",
             100 * output.top1Agreement, 100 * output.accuracy.quantized, 100 * output.accuracy.reference);
    }
    rows.push_back(
        {comparison.models.reference->names.ofValue(output.values.reference), output.error.text(), remark});
  }
  return rows;
}

/// Worst first: those whose answer changed or, if none did, all.
std::string samplesText(const Comparison& comparison) {
  if (comparison.inputsGenerated || comparison.samples.size() < 2) return "";
  const auto changed = [](const SampleResult* sample) {
    return sample->answer.reference != sample->answer.quantized;
  };
  std::vector<const SampleResult*> samples;
  for (const SampleResult& sample : comparison.samples) {
    if (!std::isnan(sample.sqnrDb)) samples.push_back(&sample);
  }
  const bool anyChanged = std::ranges::any_of(samples, changed);
  if (anyChanged) std::erase_if(samples, std::not_fn(changed));
  std::ranges::stable_sort(samples, {}, &SampleResult::sqnrDb);
  if (!anyChanged) samples.resize(std::min(samples.size(), kWorstSamplesShown));
  Rows rows;
  for (const SampleResult* sample : samples) {
    rows.push_back(
        {sample->name, formatDecibels(sample->sqnrDb),
         anyChanged ? tr("class {} became {}", sample->answer.reference, sample->answer.quantized) : ""});
  }
  return textTable(anyChanged ? tr("Samples whose answer changed") : tr("Worst samples"), rows,
                   kWorstSamplesShown);
}

}  // namespace

std::string textTable(const std::string& heading, const Rows& rows, std::size_t mostRows) {
  if (rows.empty()) return "";
  const std::span shown(rows.data(), std::min(rows.size(), mostRows));
  std::vector<std::size_t> widths;
  for (const auto& row : shown) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], lettersIn(row[column]));
  }
  std::string text = "\n" + heading + "\n";
  for (const auto& row : shown) {
    for (std::size_t column = 0; column < row.size(); ++column)
      text += "  " + row[column] + std::string(widths[column] - lettersIn(row[column]), ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  if (shown.size() < rows.size()) text += "  " + tr("and {} more", rows.size() - shown.size()) + '\n';
  return text;
}

std::string textOf(const OpenModel& model) {
  const Model& file = *model.file;
  const Graph& graph = model.graph();
  std::string text = tr("{}: {}, {} nodes, {}", fileNameOf(file.path), nameOf(file.format),
                        graph.nodes.size(), formatBytes(file.fileBytes)) +
                     '\n';
  if (!file.producer.empty()) text += tr("Written by {}", file.producer) + '\n';
  Rows operators;
  for (const auto& [op, count] : countOperators(graph)) operators.push_back({std::to_string(count), op});
  return text + textTable(tr("Inputs"), valueRows(graph, graph.inputs)) +
         textTable(tr("Outputs"), valueRows(graph, graph.outputs)) +
         textTable(tr("Operators"), operators, 40) + refusalsText(model, model.plan->refusals());
}

std::string textOf(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("\n{} [{}] {}\n", tr(nameOf(finding.severity)), finding.kind, finding.title);
    for (const std::string& line :
         {finding.evidence, finding.proof ? finding.proof->sentence : "", finding.advice}) {
      if (!line.empty()) text += "  " + line + '\n';
    }
  }
  return text;
}

std::string textOf(const Comparison& comparison) {
  std::string text =
      comparison.verdict.headline + '\n' + comparison.verdict.detail + '\n' + textOf(comparison.findings);
  text += textTable(tr("Outputs, on {}", comparison.inputsDescription), outputRows(comparison));
  Rows worst{{tr("own"), tr("accumulated"), tr("operator"), tr("layer")}};
  for (const int index : worstLayers(comparison, kWorstLayersShown)) {
    const LayerResult& layer = comparison.layers[index];
    const std::string& name = comparison.shortNameOf(layer);
    worst.push_back({layer.own.text(), layer.accumulated.text(), layer.op,
                     layer.doubtful ? tr("{} (doubtful match)", name) : name});
  }
  if (worst.size() > 1)
    text += textTable(tr("Largest own errors, of {} layers", comparison.layers.size()), worst);
  text += samplesText(comparison);
  for (const Side side : kSides) {
    const OpenModel& model = *comparison.models[side];
    Rows unmatched;
    for (const Unmatched& entry : comparison.unmatched[side])
      unmatched.push_back({model.graph().nodes[entry.node].op, model.names.ofNode(entry.node)});
    text += textTable(tr("Nodes of {} without a partner", fileNameOf(model.file->path)), unmatched, 5);
    text += refusalsText(model, comparison.refusals[side]);
  }
  return text;
}

std::string toText(const Report& report) {
  std::string text;
  if (report.reopened) text += textOf(*report.reopened);
  if (report.model)
    text += textOf(*report.model) + namesAndQuantizersText(report.model) + textOf(report.model->findings);
  if (report.comparison) text += textOf(*report.comparison);
  if (report.sensitivity) text += textOf(*report.sensitivity, *report.comparison);
  if (report.coverage) text += (text.empty() ? "" : "\n") + textOf(*report.coverage);
  if (report.checkpoint) text += textOf(*report.checkpoint);
  if (report.baseline) text += textOf(*report.baseline);
  return text;
}

}  // namespace ql
