#pragma once

#include "core/analysis/pair/comparison.h"

/// A saved comparison holds an outline of each model: the names of its tensors and nodes, and no more.
/// Its ids count in those, so they mean the same however a later release numbers the model itself.
namespace ql {

struct Outline {
  struct Tensor {
    std::string name;
    std::string shortName;
  };
  struct Node {
    std::string name;
    std::string shortName;
    std::string op;
    ValueId output = kNone;  ///< Its first. Unlike its name, that is never empty and never shared.
  };
  Path path;
  Format format = Format::Onnx;
  std::int64_t fileBytes = 0;
  ById<ValueId, Tensor> tensors;
  ById<NodeId, Node> nodes;
};

Outline outlineOf(const OpenModel& model);
/// Good for names alone: it has no edges, weights, steps or quantizers.
ModelPtr standInFor(const Outline& outline);

struct QuantizerKey {
  std::string tensor;
  Quantized subject = Quantized::Activation;
  std::int64_t occurrence = 0;  ///< Among the quantizers that share those two.
};

struct LayerQuantizers {
  std::optional<QuantizerKey> result;
  std::optional<QuantizerKey> weights;
};

/// A comparison that needs no model files.
struct OutlinedComparison {
  /// Its models are stand-ins, and so its layers have no quantizers.
  std::shared_ptr<const Comparison> comparison;
  std::vector<LayerQuantizers> quantizers;  ///< One for each layer.
};

OutlinedComparison detachFromModels(const Comparison& comparison);
/// Finds each tensor, node and quantizer by name. Throws if a result is about one that the models lack.
std::shared_ptr<const Comparison> attachToModels(const OutlinedComparison& outlined,
                                                 const Sided<ModelPtr>& models);

}  // namespace ql
