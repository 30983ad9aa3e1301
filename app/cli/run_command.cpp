#include <iostream>

#include "app/cli/output_paths.h"
#include "app/cli/report_files.h"
#include "app/cli/request_arguments.h"
#include "app/cli/terminal_progress.h"
#include "core/base/streams.h"
#include "core/formats/samples/array_file.h"
#include "core/formats/samples/run_inputs.h"
#include "core/report/escape.h"
#include "core/request/source_files.h"
#include "core/runtime/execution.h"

namespace ql {
namespace {

/// The outputs, then the inputs and whatever else the nodes compute.
Slots allTensorsOf(const Plan& plan) {
  const Graph& graph = plan.graph();
  Slots slots = slotsOf(graph.outputs);
  ById<ValueId, bool> listed(graph.values.size());
  for (const ValueId output : graph.outputs) listed[output] = true;
  for (const ValueId input : graph.inputs) {
    if (!listed[input]) slots.push_back(input);
  }
  for (const ValueId id : graph.values.ids()) {
    const bool isComputed = plan.producerOf(id, Form::Written) != kNone && graph.values[id].unusable.empty();
    if (isComputed && !listed[id]) slots.push_back(id);
  }
  return slots;
}

class RunCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("model", arguments_.given.models.quantized, "The model to run");
    arguments.required("--inputs", inputs_,
                       "An .npz keyed by input name, an .npy, or a folder of input_N.pb");
    arguments.required("--output", output_, "The .npz to write, keyed by tensor name");
    arguments.flag("--all-tensors", allTensors_, "Write every tensor, not only the outputs");
    arguments_.declareChoices(arguments);
    arguments_.declareMemory(arguments);
  }

  ExitStatus run(Progress& progress) override {
    const Request request = arguments_.request();
    require(!isStandardOutput(output_) && !isStream(output_),
            "{}: an .npz is written to a file, not to a stream", output_);
    checkOutputPath(output_, {request.models.quantized, inputs_});
    const Opened opened = openWhole(request, progress);
    checkOutputPath(output_, opened.paths());
    clearTerminalProgress();
    for (const std::string& note : opened.mainModel()->file->notes)
      std::cout << escapeForTerminal(note) << '\n';
    const Graph& graph = opened.mainModel()->graph();
    const auto& plan = opened.mainModel()->plan;
    const Tensors inputs = readRunInputs(inputs_, graph);
    const Slots wanted = allTensors_ ? allTensorsOf(*plan) : slotsOf(graph.outputs);
    Tensors results = inContext(request.models.quantized, [&] { return runPlan(*plan, inputs, wanted); });

    std::vector<NamedTensor> named;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      if (results[index]) named.push_back({plan->value(wanted[index]).name, std::move(results[index])});
    }
    const std::size_t count = named.size();
    writeUninterrupted(output_, [&] { writeNpz(output_, std::move(named)); });
    std::cout << escapeForTerminal(tr("Tensors written to {}: {}", output_, count)) << '\n';
    return ExitStatus::Done;
  }

 private:
  RequestArguments arguments_{Purpose::Inspect};
  Path inputs_;
  Path output_;
  bool allTensors_ = false;
};

}  // namespace

std::unique_ptr<Command> makeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace ql
