#include <algorithm>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/report/html/section.h"
#include "core/request/saved/reopen.h"

namespace ql {
namespace {

void addFingerprint(HtmlTable& table, const std::string& role, const Path& path, const Fingerprint& content) {
  if (path.empty()) return;
  const bool known = !content.sha256.empty();
  table.rows.push_back(
      {role, fileNameOf(path),
       HtmlCell::number(static_cast<double>(content.bytes), known ? formatBytes(content.bytes) : ""),
       known ? content.sha256 : tr("not known: the file changed or went after it was read")});
}

void addSavedFile(HtmlTable& table, const std::string& role, const SavedFile& file) {
  addFingerprint(table, role, file.path, file.content);
  for (const auto& [name, content] : file.external) addFingerprint(table, tr("External data"), name, content);
}

void addFile(HtmlTable& table, const Report& report, const std::string& role, const Path& path) {
  if (path.empty()) return;
  if (isFolder(path)) {
    table.rows.push_back({role, fileNameOf(path), HtmlCell::number(kUndefined, ""), tr("a folder")});
    return;
  }
  const bool changed = std::ranges::count(report.changedFiles, path) > 0;
  addFingerprint(table, role, path, changed ? Fingerprint() : fingerprintOf(path, SourceKind::File));
}

void addModelFiles(HtmlTable& table, const Report& report, const std::string& role, const OpenModel& model) {
  addFile(table, report, role, model.file->path);
  for (const std::string& name : externalDataOf(*model.file))
    addFile(table, report, tr("External data"), folderOf(model.file->path) + '/' + name);
}

}  // namespace

void writeReproduceSection(HtmlSection& section, const Report& report) {
  section.open("reproduce", tr("Reproduce"));
  if (!report.command.empty()) section.code(report.command);
  const std::string release =
      report.reopened ? report.reopened->saved.release : std::string(productVersion());
  HtmlFacts facts{{tr("Version"), fmt::format("QuantLens {}", release)}};
  if (report.comparison) {
    facts.emplace_back(tr("Inputs"), report.comparison->inputsDescription);
    facts.emplace_back(tr("Samples"), std::to_string(report.comparison->samples.size()));
  }
  HtmlTable files{.columns = {tr("Role"), tr("File"), tr("Size"), "SHA-256"}};
  if (report.reopened) {
    addSavedFile(files, tr("Reference"), report.reopened->saved.models.reference);
    addSavedFile(files, tr("Quantized"), report.reopened->saved.models.quantized);
    addSavedFile(files, tr("Inputs"), report.reopened->saved.inputs);
    addSavedFile(files, tr("Labels"), report.reopened->saved.labels);
  } else if (report.comparison) {
    addModelFiles(files, report, tr("Reference"), *report.comparison->models.reference);
    addModelFiles(files, report, tr("Quantized"), *report.comparison->models.quantized);
  } else if (report.model || report.coverage) {
    addModelFiles(files, report, tr("Model"), report.model ? *report.model : *report.coverage->model);
  } else if (report.checkpoint) {
    addFile(files, report, tr("Wanted by"), report.checkpoint->source);
  }
  if (!report.reopened) {
    addFile(files, report, tr("Inputs"), report.inputs);
    addFile(files, report, tr("Labels"), report.labels);
  }
  if (!report.target.empty() && std::ranges::count(shippedTargets(), report.target, &Target::name) == 0)
    addFile(files, report, tr("Target"), report.target);
  if (report.checkpoint && !report.checkpoint->checkpoint.empty())
    facts.emplace_back(tr("Checkpoint"), fileNameOf(report.checkpoint->checkpoint));
  section.facts(facts);
  section.table(files);
  section.paragraph(tr("This page holds statistics only: no weights and no input data."));
}

}  // namespace ql
