#include "app/cli/report_files.h"
#include "core/report/checkpoint_sections.h"

namespace ql {
namespace {

class CheckpointCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("graph", source_, "What wants the variables: a graph, a checkpoint or a training log");
    arguments.option("checkpoint", checkpoint_,
                     "The checkpoint, by its prefix, its folder or any of its files");
    arguments.option("--renames", renames_,
                     "Write the map from the graph's names to the checkpoint's, as JSON");
    arguments.flag("--strict", strict_, "Exit with 1 if a serious variable is missing or has another shape");
    files_.declare(arguments);
  }

  ExitStatus run(const std::string& commandLine, Progress& /*progress*/) override {
    const auto check = std::make_shared<const CheckpointCheck>(checkCheckpoint(source_, checkpoint_));
    std::vector<Path> inputs = check->files;
    inputs.push_back(checkpoint_);
    files_.checkAgainst(inputs);
    if (!renames_.empty()) {
      checkOutputPath(renames_, inputs);
      writeFileAtomically(renames_, renameMapOf(*check));
    }
    files_.deliver({.checkpoint = check, .command = commandLine});
    if (!strict_ || !check->serious) return ExitStatus::Done;
    return statusAfter({tr("--strict fails: a serious variable does not load")});
  }

 private:
  Path source_;
  Path checkpoint_;
  Path renames_;
  bool strict_ = false;
  ReportFiles files_;
};

}  // namespace

std::unique_ptr<Command> makeCheckpointCommand() { return std::make_unique<CheckpointCommand>(); }

}  // namespace ql
