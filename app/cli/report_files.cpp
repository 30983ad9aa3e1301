#include "app/cli/report_files.h"

#include <algorithm>
#include <iostream>

#include "app/cli/terminal_progress.h"
#include "core/analysis/coverage/coverage.h"
#include "core/report/escape.h"
#include "core/request/source_files.h"

namespace ql {

void ReportFiles::declare(Arguments& arguments) {
  arguments.option("--json", json_, "Write every figure to this JSON file");
  arguments.option("--html", html_, "Write a self-contained report to this file");
  arguments.option("--csv", csv_, "Write the main table to this file");
  arguments.option("--table", table_, "The table for --csv instead: " + join(csvTableNames(), ", "));
}

void ReportFiles::checkAgainst(const std::vector<Path>& inputs) const {
  const std::vector<std::string> tables = csvTableNames();
  require(table_.empty() || !csv_.empty(), "--table needs --csv");
  require(table_.empty() || std::ranges::find(tables, table_) != tables.end(),
          "--table {}: the tables are {}", table_, join(tables, ", "));
  for (const Path& output : {json_, html_, csv_}) {
    if (!output.empty()) checkOutputPath(output, inputs);
  }
}

void ReportFiles::deliver(const Report& report) const {
  clearTerminalProgress();
  // Which other files a model reads is known only now.
  std::vector<ModelPtr> models{report.model, report.coverage ? report.coverage->model : nullptr};
  if (report.comparison) models = {report.comparison->models.reference, report.comparison->models.quantized};
  for (const ModelPtr& model : models) {
    if (model) checkAgainst(filesOf(*model->file));
  }
  std::cout << escapeForTerminal(toText(report)) << std::flush;
  if (!json_.empty()) writeFileAtomically(json_, toJson(report));
  if (!csv_.empty()) writeFileAtomically(csv_, toCsv(report, table_));
  if (!html_.empty()) writeFileAtomically(html_, toHtml(report));
  require(std::cout.good(), "the answer cannot be written to the standard output");
}

ExitStatus statusAfter(const std::vector<std::string>& failedGates) {
  for (const std::string& failure : failedGates) std::cerr << escapeForTerminal(failure) << '\n';
  return failedGates.empty() ? ExitStatus::Done : ExitStatus::GateFailed;
}

void checkOutputPath(const Path& output, const std::vector<Path>& inputs) {
  require(isFolder(folderOf(output)), "{}: the folder does not exist", output);
  for (const Path& input : inputs)
    require(!wouldOverwrite(output, input), "{}: this is an input, and is not overwritten", output);
}

}  // namespace ql
