#pragma once

#include "core/graph/model.h"

namespace ql {

/// What a user says about a model that its file leaves open.
struct Choices {
  /// Tensors to take as the outputs. Whatever they do not need is dropped.
  std::vector<std::string> outputs;
  /// Inputs to turn into constants, such as PocketFlow's bit lists. The number fills every element.
  std::map<std::string, std::int64_t> inputValues;
  /// The entry point to take, in a file that has several. It is applied by readSignature().
  std::string signature;
  /// Leave a file of scales that lies beside the quantized model, under its stem, unapplied.
  bool ignoresSideFile = false;

  bool operator==(const Choices&) const = default;
};

/// Applies each choice to those of the models that have its tensor. Throws if none has.
std::vector<std::shared_ptr<const Model>> applyChoices(std::vector<std::shared_ptr<const Model>> models,
                                                       const Choices& choices);

/// The model with `constants` in place of those values, and only what `outputs` need.
Model specialize(const Model& model, const std::map<ValueId, Tensor>& constants,
                 const std::vector<ValueId>& outputs);

}  // namespace ql
