#include "app/cli/model_arguments.h"

#include <algorithm>

#include "core/formats/read_model.h"

namespace ql {

void ModelArguments::declare(Arguments& arguments) {
  arguments.option("--outputs", choices_.outputs, "Take this tensor as an output; repeat it for several");
  arguments.namedNumbers("--set", choices_.inputValues,
                         "Fill an input with a number, such as w_bit_list=4; repeat it for several");
}

std::vector<std::shared_ptr<const Model>> ModelArguments::read(const std::vector<Path>& paths) const {
  std::vector<std::shared_ptr<const Model>> models(paths.size());
  std::ranges::transform(paths, models.begin(), readModel);
  return applyChoices(std::move(models), choices_);
}

}  // namespace ql
