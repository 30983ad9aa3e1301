#include <QCryptographicHash>
#include <QFile>
#include <QFileInfo>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/report/html/section.h"

namespace ql {
namespace {

void addFile(HtmlTable& table, const std::string& role, const Path& path) {
  if (path.empty()) return;
  QFile file(QString::fromStdString(path));
  QCryptographicHash hash(QCryptographicHash::Sha256);
  const bool read = QFileInfo(file).isFile() && file.open(QIODevice::ReadOnly) && hash.addData(&file);
  const std::string why = isFolder(path) ? tr("a folder") : tr("the file can no longer be read");
  table.rows.push_back(
      {role, fileNameOf(path),
       HtmlCell::number(static_cast<double>(file.size()), read ? formatBytes(file.size()) : ""),
       read ? hash.result().toHex().toStdString() : why});
}

}  // namespace

void writeReproduceSection(HtmlSection& section, const Report& report) {
  section.open("reproduce", tr("Reproduce"));
  if (!report.command.empty()) section.code(report.command);
  HtmlFacts facts{{tr("Version"), fmt::format("QuantLens {}", productVersion())}};
  HtmlTable files{.columns = {tr("Role"), tr("File"), tr("Size"), "SHA-256"}};
  if (report.comparison) {
    addFile(files, tr("Reference"), report.comparison->models.reference->file->path);
    addFile(files, tr("Quantized"), report.comparison->models.quantized->file->path);
    facts.emplace_back(tr("Inputs"), report.comparison->inputsDescription);
    facts.emplace_back(tr("Samples"), std::to_string(report.comparison->samples.size()));
  } else if (report.model) {
    addFile(files, tr("Model"), report.model->file->path);
  } else if (report.coverage) {
    addFile(files, tr("Model"), report.coverage->model->file->path);
  } else if (report.checkpoint) {
    addFile(files, tr("Wanted by"), report.checkpoint->source);
  }
  addFile(files, tr("Inputs"), report.inputs);
  section.facts(facts);
  section.table(files);
  section.paragraph(tr("This page holds statistics only: no weights and no input data."));
}

}  // namespace ql
