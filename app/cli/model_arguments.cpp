#include "app/cli/model_arguments.h"

#include <algorithm>

#include "core/analysis/checkpoint/freeze.h"
#include "core/formats/read_model.h"

namespace ql {

void ModelArguments::declare(Arguments& arguments) {
  arguments.option("--outputs", choices_.outputs, "Take this tensor as an output; repeat it for several");
  arguments.namedNumbers("--set", choices_.inputValues,
                         "Fill an input with a number, such as w_bit_list=4; repeat it for several");
  arguments.option("--checkpoint", checkpoint_,
                   "Fill the variables of an unfrozen TensorFlow graph from this");
}

std::vector<std::shared_ptr<const Model>> ModelArguments::read(const std::vector<Path>& paths) const {
  std::vector<std::shared_ptr<const Model>> models(paths.size());
  std::ranges::transform(paths, models.begin(), readModel);
  models = applyChoices(std::move(models), choices_);
  if (checkpoint_.empty()) return models;
  const auto unfrozen = [](const auto& model) { return needsCheckpoint(*model); };
  // A comparison also holds the checkpoint against a model that needs none.
  require(
      paths.size() == 2 || std::ranges::any_of(models, unfrozen),
      "--checkpoint fills the variables of a TensorFlow graph, but there are none here. To check names and "
      "shapes, use the checkpoint command");
  for (auto& model : models) {
    if (unfrozen(model)) model = freeze(*model, checkpoint_);
  }
  return models;
}

}  // namespace ql
