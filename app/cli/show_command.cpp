#include <iostream>

#include "app/cli/baseline_arguments.h"
#include "app/cli/report_files.h"
#include "core/analysis/coverage/coverage.h"
#include "core/report/escape.h"
#include "core/report/saved_report.h"

namespace ql {
namespace {

class ShowCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("saved", path_, "A file from compare --save, or from the window");
    arguments.option("--locate", offered_,
                     "Where a model or the inputs have moved to; repeat it for several");
    baseline_.declare(arguments);
    files_.declare(arguments);
  }

  ExitStatus run(const std::string& /*commandLine*/, Progress& progress) override {
    files_.checkAgainst(offered_);
    files_.checkAgainst({path_, baseline_.path()});
    baseline_.read();
    const auto reopened = reopenComparison(path_, offered_, progress);
    const SavedComparison& saved = reopened->saved;
    files_.checkAgainst({saved.models.reference.path, saved.models.quantized.path, saved.inputs.path,
                         saved.labels.path, saved.targetFile.path});
    Report report = reportOf(reopened);
    report.baseline = baseline_.changesIn(saved);
    if (reopened->withModels && !saved.settings.target.empty())
      addCoverage(report, saved.settings.target, progress);
    files_.deliver(report);
    return statusAfter(baseline_.failedGates(report));
  }

 private:
  /// A target that was withdrawn or broken since must not keep the figures from being shown.
  static void addCoverage(Report& report, const std::string& target, Progress& progress) {
    try {
      report.coverage = checkCoverage(report.comparison->models.quantized, openTarget(target), progress);
    } catch (const Error& error) {
      std::cerr << escapeForTerminal(tr("warning: coverage is left out: {}", error.what())) << '\n';
    }
  }

  Path path_;
  std::vector<Path> offered_;
  BaselineArguments baseline_;
  ReportFiles files_;
};

}  // namespace

std::unique_ptr<Command> makeShowCommand() { return std::make_unique<ShowCommand>(); }

}  // namespace ql
