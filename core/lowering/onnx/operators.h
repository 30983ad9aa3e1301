#pragma once

#include "core/graph/model.h"
#include "core/lowering/canonical_steps.h"

/// The table of ONNX's operators. Each family keeps its rows in its own file.
namespace ql::onnx_ops {

constexpr const char* kMicrosoft = "com.microsoft";

/// What gives the nodes of one graph their meaning.
struct Scope {
  const Model& model;
  const std::map<std::string, std::int64_t>& opsets;
};

/// An operator from one opset on, until a later row takes over.
struct Operator {
  const char* op;
  int since;
  void (*lower)(NodeLowering&);
  const char* domain = "";
  /// In place of `lower`, for an operator that has subgraphs.
  void (*lowerNested)(NodeLowering&, const Scope&) = nullptr;
};
using Operators = std::vector<Operator>;

Operators attentionOperators();
Operators blockQuantizedOperators();
Operators controlFlowOperators();
Operators elementwiseOperators();
Operators fusedTransformerOperators();
Operators indexingOperators();
Operators layerOperators();
Operators mathematicsOperators();
Operators movementOperators();
Operators normalizationOperators();
Operators orderedQuantizedOperators();
Operators qonnxOperators();
Operators quantizedOperators();
Operators quantizedProductOperators();
Operators quarkOperators();
Operators randomOperators();
Operators recurrentOperators();
Operators reductionOperators();
Operators sequenceOperators();
Operators sourceOperators();
Operators tensorRtOperators();
Operators visionOperators();

/// By domain and operator; the rows of each are in the order of their opsets.
const std::map<std::pair<std::string, std::string>, Operators>& operatorTable();

std::shared_ptr<const Plan> lowerInScope(std::shared_ptr<const Graph> graph, const Scope& scope);

}  // namespace ql::onnx_ops
