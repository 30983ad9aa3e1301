#include "app/cli/report_files.h"

namespace ql {
namespace {

class InspectCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("model", model_, "The model file");
    files_.declare(arguments);
  }

  ExitStatus run(const std::string& commandLine, Progress& /*progress*/) override {
    files_.checkAgainst({model_});
    files_.deliver({.model = openModel(model_), .command = commandLine});
    return ExitStatus::Done;
  }

 private:
  Path model_;
  ReportFiles files_;
};

}  // namespace

std::unique_ptr<Command> makeInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace ql
