// The commands that fill in a Request and deliver its Results.

#include <list>
#include "app/cli/report_files.h"
#include "app/cli/request_arguments.h"
#include "core/analysis/coverage/target.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/base/crew.h"
#include "core/repair/repair.h"
#include "core/report/report.h"
#include "core/request/saved/reopen.h"

namespace ql {
namespace {

/// The system takes a process's memory back sooner than we free it piece by piece.
const Results& keptToTheEnd(Results results) {
  static auto* const kKept = new std::list<Results>;
  return kKept->emplace_back(std::move(results));
}

class ReportCommand : public Command {
 public:
  explicit ReportCommand(Purpose purpose) : arguments_(purpose), given_(arguments_.given) {}

  ExitStatus run(Progress& progress) override {
    const Request request = arguments_.request();
    files_.checkAgainst(request.paths());
    // One for all stages, since a new thread takes some time to get a core of its own.
    const Crew crew(static_cast<int>(request.threads));
    const Opened opened = openWhole(request, progress);
    files_.checkAgainst(opened.paths());  // Which other files a model reads is known only now.
    return files_.deliver(keptToTheEnd(evaluate(opened, progress)), progress);
  }

 protected:
  RequestArguments arguments_;
  Request& given_;
  ReportFiles files_;
};

class CompareCommand : public ReportCommand {
 public:
  CompareCommand() : ReportCommand(Purpose::Compare) {}

  void declare(Arguments& arguments) override {
    arguments.required("reference", given_.models.reference, "The float model");
    arguments.required("quantized", given_.models.quantized,
                       "The quantized model, a file of scales or a dump");
    arguments_.declareInputs(arguments);
    arguments_.declareChoices(arguments);
    arguments.option("--log", given_.log,
                     "Hold the checkpoint against this training log instead of the model");
    arguments.option("--target", given_.target,
                     "Also check the quantized model against this target, as coverage does");
    arguments_.declareDevice(arguments);
    arguments_.declareTask(arguments);
    arguments_.declareTuning(arguments);
    arguments_.declareAnswerGates(arguments);
    arguments.flag("--strict", given_.gates.strict,
                   "Exit with 1 on an error finding, an unsupported node, a failed step or a serious "
                   "variable that does not load");
    arguments_.declareMemory(arguments);
    arguments_.declareBaseline(arguments);
    arguments.flag("--hide-samples", given_.hidesSamples,
                   "Leave the samples' pictures, sounds and text out of the HTML report");
    files_.declare(arguments, "--save",
                   "Save the comparison to this .quantlens file, to reopen or as a baseline",
                   [](const Results& results, const Path& to, Progress&) {
                     return inOnePiece(encodeSavedComparison(recordOf(results), to));
                   });
    overrides_ =
        &files_.declare(arguments, "--overrides",
                        "Write the layers to keep at higher precision to this JSON file, for a quantizer",
                        [](const Results& results, const Path&, Progress&) {
                          return inOnePiece(overridesJson(*results.sensitivity->plan));
                        });
    script_ = &files_.declare(
        arguments, "--script",
        "Write a Python script that has ONNX Runtime quantize again with those layers kept",
        [](const Results& results, const Path&, Progress&) { return inOnePiece(quantizerScript(results)); });
    files_.declare(arguments);
  }

  ExitStatus run(Progress& progress) override {
    given_.sensitivity = given_.sensitivity || !overrides_->empty() || !script_->empty();
    return ReportCommand::run(progress);
  }

 private:
  const Path* overrides_ = nullptr;
  const Path* script_ = nullptr;
};

class RepairCommand : public ReportCommand {
 public:
  RepairCommand() : ReportCommand(Purpose::Repair) {}

  void declare(Arguments& arguments) override {
    arguments.required("reference", given_.models.reference, "The float model");
    arguments.option("quantized", given_.models.quantized,
                     "The quantized model; without one, the reference is quantized");
    output_ = &files_.declare(arguments, "--output", "Write the repaired model to this file (required)",
                              [](const Results& results, const Path& to, Progress&) {
                                std::vector<Path> inputs;
                                for (const Stamp& stamp : results.stamps) inputs.push_back(stamp.path);
                                return inOnePiece(repair::fileFor(*results.repair, to, inputs));
                              });
    arguments_.declareRepair(arguments);
    arguments_.declareInputs(arguments);
    arguments_.declareChoices(arguments);
    arguments_.declareTask(arguments);
    arguments_.declareAnswerGates(arguments);
    arguments_.declareMemory(arguments);
    files_.declare(arguments);
  }

  ExitStatus run(Progress& progress) override {
    require(!output_->empty(), "--output is required");
    given_.repair.output = *output_;
    return ReportCommand::run(progress);
  }

 private:
  const Path* output_ = nullptr;
};

class InspectCommand : public ReportCommand {
 public:
  InspectCommand() : ReportCommand(Purpose::Inspect) {}

  void declare(Arguments& arguments) override {
    arguments.required("model", given_.models.quantized, "The model file");
    arguments.option("--target", given_.target, "Also check it against this target, as coverage does");
    arguments_.declareChoices(arguments);
    files_.declare(arguments);
  }
};

class CoverageCommand : public ReportCommand {
 public:
  CoverageCommand() : ReportCommand(Purpose::Coverage) {}

  void declare(Arguments& arguments) override {
    arguments.required("model", given_.models.quantized, "The model file");
    arguments.option("--target", given_.target,
                     "A target file, or one of: " + join(shippedTargetNames(), ", "));
    arguments.flag("--strict", given_.gates.strict, "Exit with 1 if the target does not support a node");
    arguments_.declareChoices(arguments);
    files_.declare(arguments);
  }
};

class CheckpointCommand : public ReportCommand {
 public:
  CheckpointCommand() : ReportCommand(Purpose::Checkpoint) {}

  void declare(Arguments& arguments) override {
    arguments.required("graph", given_.log,
                       "What wants the variables: a graph, a checkpoint or a training log");
    arguments.option("checkpoint", given_.checkpoint,
                     "The checkpoint, by its prefix, its folder or any of its files");
    files_.declare(arguments, "--renames",
                   "Write the map from the graph's names to the checkpoint's, as JSON",
                   [](const Results& results, const Path&, Progress&) {
                     return inOnePiece(renameMapOf(results.checkpoint));
                   });
    arguments.flag("--strict", given_.gates.strict,
                   "Exit with 1 if a serious variable is missing or has another shape or type");
    files_.declare(arguments);
  }
};

class ShowCommand : public ReportCommand {
 public:
  ShowCommand() : ReportCommand(Purpose::Compare) {}

  void declare(Arguments& arguments) override {
    arguments.required("saved", path_, "A file from compare --save, or from the window");
    arguments.option("--locate", offered_,
                     "Where a model or the inputs have moved to; repeat it for several");
    arguments_.declareBaseline(arguments);
    files_.declare(arguments);
  }

  ExitStatus run(Progress& progress) override {
    const Request asked = arguments_.request();
    files_.checkAgainst(offered_);
    files_.checkAgainst({path_, asked.baseline});
    const auto reopened = reopenComparison(path_, offered_, progress);
    Opened opened = reopened->opened;
    files_.checkAgainst(opened.paths());
    opened.request.baseline = asked.baseline;
    opened.request.toleranceDb = asked.toleranceDb;
    opened.request.gates = asked.gates;
    return files_.deliver(evaluate(opened, progress, resultsOf(reopened)), progress);
  }

 private:
  Path path_;
  std::vector<Path> offered_;
};

}  // namespace

std::unique_ptr<Command> makeCompareCommand() { return std::make_unique<CompareCommand>(); }
std::unique_ptr<Command> makeRepairCommand() { return std::make_unique<RepairCommand>(); }
std::unique_ptr<Command> makeInspectCommand() { return std::make_unique<InspectCommand>(); }
std::unique_ptr<Command> makeCoverageCommand() { return std::make_unique<CoverageCommand>(); }
std::unique_ptr<Command> makeCheckpointCommand() { return std::make_unique<CheckpointCommand>(); }
std::unique_ptr<Command> makeShowCommand() { return std::make_unique<ShowCommand>(); }

}  // namespace ql
