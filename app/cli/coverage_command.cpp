#include "app/cli/model_arguments.h"
#include "app/cli/report_files.h"
#include "core/analysis/coverage/coverage.h"

namespace ql {
namespace {

class CoverageCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("model", model_, "The model file");
    arguments.option("--target", target_, "A target file, or one of: " + join(shippedTargetNames(), ", "));
    arguments.flag("--strict", strict_, "Exit with 1 if the target does not support a node");
    models_.declare(arguments);
    files_.declare(arguments);
  }

  ExitStatus run(const std::string& commandLine, Progress& progress) override {
    files_.checkAgainst({model_, target_});
    const TargetPtr target = openTarget(target_);
    const auto coverage = checkCoverage(openModel(models_.read({model_})[0]), target, progress);
    files_.deliver({.coverage = coverage, .command = commandLine, .target = target_});
    if (!strict_ || coverage->chosen().verdict != Support::Unsupported) return ExitStatus::Done;
    return statusAfter({tr("--strict fails: {}", coverage->chosen().headline)});
  }

 private:
  Path model_;
  std::string target_;
  bool strict_ = false;
  ModelArguments models_;
  ReportFiles files_;
};

}  // namespace

std::unique_ptr<Command> makeCoverageCommand() { return std::make_unique<CoverageCommand>(); }

}  // namespace ql
