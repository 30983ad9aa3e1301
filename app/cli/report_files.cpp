#include "app/cli/report_files.h"

#include <algorithm>
#include <iostream>

#include "app/cli/output_paths.h"
#include "app/cli/terminal_progress.h"
#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/base/error.h"
#include "core/report/escape.h"
#include "core/report/report.h"
#include "core/request/gates.h"

namespace ql {

void ReportFiles::declare(Arguments& arguments) {
  declare(arguments, "--json", "Write every figure to this JSON file, or with - to the standard output",
          [](const Results& results, const Path&, Progress&) { return jsonInPieces(results); });
  csv_ = &declare(
      arguments, "--csv", "Write the main table to this file",
      [this](const Results& results, const Path&, Progress&) { return inOnePiece(toCsv(results, table_)); });
  arguments.option("--table", table_, "The table for --csv instead: " + join(csvTableNames(), ", "));
  declare(arguments, "--html", "Write a self-contained report to this file",
          [](const Results& results, const Path&, Progress& progress) {
            return inOnePiece(toHtml(withUsualCoverage(results, progress)));
          });
}

const Path& ReportFiles::declare(Arguments& arguments, const std::string& option, const std::string& help,
                                 Content content) {
  Path& path = files_.emplace_back(option, Path(), std::move(content)).path;
  arguments.option(option, path, help);
  return path;
}

void ReportFiles::checkAgainst(const std::vector<Path>& inputs) const {
  const std::vector<std::string> tables = csvTableNames();
  require(table_.empty() || !csv_->empty(), "--table needs --csv");
  require(table_.empty() || std::ranges::count(tables, table_) > 0, "--table {}: the tables are {}", table_,
          join(tables, ", "));
  for (auto file = files_.begin(); file != files_.end(); ++file) {
    if (file->path.empty()) continue;
    if (!isStandardOutput(file->path)) checkOutputPath(file->path, inputs);
    for (auto earlier = files_.begin(); earlier != file; ++earlier) {
      require(earlier->path.empty() || !isSameOutput(earlier->path, file->path),
              "{}: both {} and {} would write here. Give each a path of its own", file->path, earlier->option,
              file->option);
    }
  }
}

ExitStatus ReportFiles::deliver(const Results& results, Progress& progress) const {
  if (results.checkpoint) checkAgainst(results.checkpoint->files);
  clearTerminalProgress();
  const auto piped = std::ranges::find_if(files_, isStandardOutput, &File::path);
  const std::string answer = escapeForTerminal(toText(results));
  if (piped != files_.end()) std::cerr << answer;
  bool printed = piped != files_.end() || writeToStandardOutput(answer);
  for (const File& file : files_) {
    if (file.path.empty() || isStandardOutput(file.path)) continue;
    const PiecewiseContent content = file.content(results, file.path, progress);
    writeUninterrupted(file.path, [&] { writeFileInPieces(file.path, content); });
  }
  if (piped != files_.end()) {
    const PiecewiseContent content = piped->content(results, "-", progress);
    clearTerminalProgress();
    content([&](std::string_view piece) { printed = printed && writeToStandardOutput(piece); });
  }
  clearTerminalProgress();
  require(printed, "the answer cannot be written to the standard output");

  const auto say = [](const std::string& line) { std::cerr << escapeForTerminal(line) << '\n'; };
  for (const std::string& warning : results.warnings) say(tr("warning: {}", warning));
  for (const Path& path : results.changedFiles) say(tr("warning: {} changed while the comparison ran", path));
  const std::vector<std::string> failures = failedGates(results);
  std::ranges::for_each(failures, say);
  return failures.empty() ? ExitStatus::Done : ExitStatus::GateFailed;
}

Opened openWhole(const Request& request, Progress& progress) {
  Opened opened = openRequest(request, progress);
  opened.requireWhole();
  // A comparison also holds the checkpoint against a model that needs none.
  const bool isUsed = request.purpose == Purpose::Compare || request.purpose == Purpose::Checkpoint ||
                      !opened.sources[request.mainSide()].variables.empty();
  require(
      request.checkpoint.empty() || isUsed,
      "--checkpoint fills the variables of a TensorFlow graph, but there are none here. To check names and "
      "shapes, use the checkpoint command");
  return opened;
}

}  // namespace ql
