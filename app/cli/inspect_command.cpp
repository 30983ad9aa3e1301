#include "app/cli/model_arguments.h"
#include "app/cli/report_files.h"

namespace ql {
namespace {

class InspectCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("model", model_, "The model file");
    models_.declare(arguments);
    files_.declare(arguments);
  }

  ExitStatus run(const std::string& commandLine, Progress& /*progress*/) override {
    files_.checkAgainst({model_});
    files_.deliver({.model = openModel(models_.read({model_})[0]), .command = commandLine});
    return ExitStatus::Done;
  }

 private:
  Path model_;
  ModelArguments models_;
  ReportFiles files_;
};

}  // namespace

std::unique_ptr<Command> makeInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace ql
