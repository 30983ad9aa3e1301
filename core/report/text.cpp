// The short answer for a terminal.

#include <algorithm>
#include <cmath>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/analysis/model/scheme.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/repair/repair.h"
#include "core/report/report.h"
#include "core/report/tables/language_tables.h"
#include "core/report/tables/tables.h"
#include "core/report/tables/tensor_tables.h"
#include "core/report/tables/writing.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"

namespace ql {
namespace {

constexpr std::size_t kFewRows = 5;
constexpr std::size_t kManyRows = 40;

/// One to a line, without those that are empty.
std::string lines(const std::vector<std::string>& sentences, const std::string& indent = {}) {
  std::string text;
  for (const std::string& sentence : sentences) {
    if (!sentence.empty()) text += indent + sentence + '\n';
  }
  return text;
}

std::string findingsText(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("\n{} [{}] {}\n", tr(nameOf(finding.severity)), nameOf(finding.kind), finding.title) +
            lines({finding.evidence, finding.proof ? finding.proof->sentence : "", finding.advice}, "  ");
  }
  return text;
}

std::string modelText(const Results& results) {
  const ModelPtr& model = results.model;
  const Model& file = *model->file;
  std::string text = lines({tr("{}: {}, {} nodes, {}", fileNameOf(file.path), nameOf(file.format),
                               file.graph->nodes.size(), formatBytes(file.fileBytes)),
                            file.producer.empty() ? "" : tr("Written by {}", file.producer)}) +
                     textOf(interfaceTable(model), kManyRows) + textOf(operatorTable(model), kManyRows) +
                     textOf(refusalTable({.quantized = model}, {.quantized = model->plan->refusals()}));
  if (results.scheme) {
    text += '\n' + lines({results.scheme->sentence, results.scheme->size}) +
            textOf(results.tensors ? tensorTable(results.tensors) : quantizerTable(model), kManyRows) +
            textOf(floatLayerTable(model, results.scheme), kManyRows) +
            textOf(layerNameTable(results.names), kManyRows);
  }
  return text + findingsText(model->findings);
}

/// Those whose answer changed or, if none did, the worst.
std::string samplesText(const ComparisonPtr& comparison) {
  constexpr std::size_t kShown = 3;
  if (comparison->inputsGenerated || comparison->samples.size() < 2) return {};
  const std::vector<SampleResult>& samples = comparison->samples;
  Table all = sampleTable(comparison).where([&](int item) { return !std::isnan(samples[item].sqnrDb); });
  Table changed =
      all.where([&](int item) { return samples[item].answer.reference != samples[item].answer.quantized; });
  if (!changed.items.empty())
    return textOf(std::move(changed).titled(tr("Samples whose answer changed")), kShown);
  all.items.resize(std::min(all.items.size(), kShown));
  return textOf(std::move(all).titled(tr("Worst samples")));
}

std::string inputNoticesText(const InputNotices& notices) {
  std::string text = notices.empty() ? "" : "\n";
  for (const auto& [notice, warns] : notices)
    text += tr(nameOf(warns ? Severity::Warning : Severity::Note)) + ": " + notice + '\n';
  return text;
}

std::string deviceText(const ComparisonPtr& comparison) {
  if (!comparison->device || !comparison->device->failure.empty()) return {};
  return '\n' + lines(deviceSentences(*comparison->device)) +
         textOf(deviceOutputTable(comparison), kManyRows) +
         (comparison->device->departs ? textOf(deviceLayerTable(comparison), kFewRows) : "") +
         textOf(unplacedTable(comparison), kManyRows);
}

std::string languageText(const ComparisonPtr& comparison) {
  const TextScoresPtr text = textScoresOf(*comparison);
  return textOf(tokenFigureTable(*comparison)) + textOf(kindShareTable(comparison), kManyRows) +
         (text ? textOf(worstTokenTable(text, kFewRows)) : "");
}

std::string comparisonText(const ComparisonPtr& comparison) {
  return lines({comparison->verdict.headline, comparison->verdict.detail}) +
         inputNoticesText(comparison->inputNotices) + findingsText(comparison->findings) +
         deviceText(comparison) + (settingsMatter(*comparison) ? textOf(settingTable(comparison)) : "") +
         (comparison->judgement.tasks.size() > 1 ? textOf(taskTable(comparison), kManyRows) : "") +
         languageText(comparison) +
         textOf(outputTable(comparison).titled(tr("Outputs, on {}", comparison->inputsDescription))) +
         textOf(worstLayerTable(comparison, kFewRows)) + samplesText(comparison) +
         textOf(unmatchedTable(comparison), kFewRows) +
         textOf(refusalTable(comparison->models, comparison->refusals));
}

std::string tensorsText(const TensorReportPtr& report) {
  std::string text = "\n";
  for (const auto& [severity, remark] : report->remarks)
    text += (severity == Severity::Note ? "" : tr(nameOf(severity)) + ": ") + remark + '\n';
  return text + textOf(worstTensorTable(report, kFewRows)) + textOf(metadataTable(report), 2 * kFewRows);
}

std::string sensitivityText(const SensitivityPtr& sensitivity, const ComparisonPtr& comparison) {
  const int layers = static_cast<int>(sensitivity->layers.size());
  const Table table = rankedSensitivityTable(sensitivity);
  std::string text =
      textOf(table.where([&](int item) { return item < layers; }), kFewRows) +
      textOf(table.where([&](int item) { return item >= layers; }).titled(tr("By group")), kFewRows);
  const auto& plan = sensitivity->plan;
  if (!plan) return text;
  if (plan->layers.empty()) return text + '\n' + plan->sentence + '\n';
  return text + textOf(layerTable(comparison).only(plan->layers).titled(plan->sentence));
}

std::string coverageText(const CoveragePtr& coverage) {
  const TargetCoverage& result = coverage->chosen();
  std::string text =
      lines({result.headline, result.detail, result.target->provenance(),
             tr("Supported: {} of operator types, {} of nodes, {} of multiply-accumulates ({}).",
                result.types.percent(), result.nodes.percent(), result.work.percent(),
                formatWork(result.work.total()))});
  for (const BlockerGroup& group : groupBlockers(*coverage)) {
    text += fmt::format("\n{} × {} [{}] {}\n", group.nodes.size(), join(group.ops, ", "),
                        tr(nameOf(group.support)), group.rule) +
            lines({group.values.empty() ? "" : tr("Found: {}", join(group.values, "; ")),
                   tr("Nodes: {}", listNodes(*coverage->model, group.nodes)), group.fix},
                  "  ");
  }
  return text + textOf(targetTable(coverage), kManyRows) +
         textOf(slowdownTable(coverage), 2 * kFewRows, Detail::Full) + '\n' + join(coverage->notes, " ") +
         '\n';
}

std::string checkpointText(const std::shared_ptr<const CheckpointCheck>& check) {
  std::string text = lines({check->headline, check->cause, check->advice});
  if (!check->fix.empty()) text += '\n' + check->fix + '\n';
  const std::string figures =
      lines({check->fromLog ? "" : tr("Variables that load: {} of {}.", check->loaded, check->wanted),
             check->shareSentence()}) +
      lines(check->notes);
  if (!figures.empty()) text += '\n' + figures;
  return text + textOf(renameTable(check)) + textOf(variableGroupTable(check), kManyRows);
}

std::string baselineText(const std::shared_ptr<const BaselineChanges>& changes) {
  constexpr std::size_t kShown = 15;
  std::string text = '\n' + changes->title() + "\n  " + changes->headline + '\n';
  for (const std::string& caution : changes->cautions) text += "  " + tr("Caution: {}", caution) + '\n';
  for (const Table& table : baselineSummary(changes)) text += textOf(table, kShown);
  return text;
}

std::string repairText(const RepairPtr& outcome) {
  std::vector<Finding> left = outcome->after->findings;
  std::erase_if(left, [](const Finding& finding) { return finding.severity == Severity::Note; });
  return lines({outcome->headline}) + lines(outcome->notes) + textOf(beforeAndAfterTable(outcome)) +
         textOf(fixTable(outcome), kManyRows) +
         (left.empty() ? "" : '\n' + lines({tr("In the repaired model:")})) + findingsText(left);
}

std::string reopenedText(const Reopened& reopened) {
  std::string text = reopened.origin() + '\n';
  for (const auto& [severity, notice] : reopened.notices) text += tr(nameOf(severity)) + ": " + notice + '\n';
  return text + '\n';
}

}  // namespace

std::string toText(const Results& results) {
  std::string text;
  if (results.reopened) text += reopenedText(*results.reopened);
  if (results.repair) text += repairText(results.repair);
  if (const auto notes = results.notes(); !notes.empty()) text += lines(notes) + '\n';
  if (results.model) text += modelText(results);
  if (results.comparison) text += comparisonText(results.comparison);
  if (results.tensors) text += tensorsText(results.tensors);
  if (results.sensitivity) text += sensitivityText(results.sensitivity, results.comparison);
  if (results.whatIf) text += textOf(whatIfTable(results.whatIf), kManyRows);
  if (results.coverage) text += (text.empty() ? "" : "\n") + coverageText(results.coverage);
  if (results.checkpoint) text += (text.empty() ? "" : "\n") + checkpointText(results.checkpoint);
  if (results.baseline) text += baselineText(results.baseline);
  return text;
}

}  // namespace ql
