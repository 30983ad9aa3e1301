#include <iostream>

#include "app/cli/model_arguments.h"
#include "app/cli/report_files.h"
#include "core/base/memory.h"
#include "core/formats/samples/array_file.h"
#include "core/formats/samples/run_inputs.h"
#include "core/lowering/lower_model.h"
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
    arguments.required("model", model_, "The model to run");
    arguments.required("--inputs", inputs_,
                       "An .npz keyed by input name, an .npy, or a folder of input_N.pb");
    arguments.required("--output", output_, "The .npz to write, keyed by tensor name");
    arguments.flag("--all-tensors", allTensors_, "Write every tensor, not only the outputs");
    models_.declare(arguments);
    arguments.byteSize("--max-memory", maxMemory_, "The most memory that tensors may take, such as 2G");
  }

  ExitStatus run(const std::string& /*commandLine*/, Progress& /*progress*/) override {
    if (maxMemory_ > 0) setMemoryLimit(maxMemory_);
    checkOutputPath(output_, {model_, inputs_});
    const auto model = models_.read({model_})[0];
    checkOutputPath(output_, filesOf(*model));
    const Graph& graph = *model->graph;
    const auto plan = lowerModel(*model);
    const Tensors inputs = readRunInputs(inputs_, graph);
    const Slots wanted = allTensors_ ? allTensorsOf(*plan) : slotsOf(graph.outputs);
    Tensors results = inContext(model_, [&] { return runPlan(*plan, inputs, wanted); });

    std::vector<NamedTensor> named;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      if (results[index]) named.push_back({plan->value(wanted[index]).name, std::move(results[index])});
    }
    const std::size_t count = named.size();
    writeNpz(output_, std::move(named));
    std::cout << escapeForTerminal(tr("Tensors written to {}: {}", output_, count)) << '\n';
    return ExitStatus::Done;
  }

 private:
  Path model_;
  ModelArguments models_;
  Path inputs_;
  Path output_;
  bool allTensors_ = false;
  std::int64_t maxMemory_ = 0;
};

}  // namespace

std::unique_ptr<Command> makeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace ql
