#pragma once

#include "app/cli/command.h"
#include "core/graph/choices.h"

namespace ql {

/// The options that settle what a model's file leaves open.
class ModelArguments {
 public:
  void declare(Arguments& arguments);
  /// The models, in order, with those options applied.
  std::vector<std::shared_ptr<const Model>> read(const std::vector<Path>& paths) const;
  const Choices& choices() const { return choices_; }
  const Path& checkpoint() const { return checkpoint_; }

 private:
  Choices choices_;
  Path checkpoint_;
};

}  // namespace ql
