#pragma once

#include "core/lowering/onnx/operators.h"
#include "core/runtime/execution.h"

namespace ql::onnx_ops {

/// Adds the steps of the function's body as the node's own, so that its layers stay visible to matching.
void lowerCall(NodeLowering& n, const ModelFunction& function, const Scope& scope);

/// A node's subgraph, ready to run. Copies share it.
class Subgraph {
 public:
  /// Throws Unsupported when one of its nodes is.
  Subgraph(NodeLowering& n, const std::string& attribute, const Scope& scope);

  const Graph& graph() const { return plan_->graph(); }
  /// `captured` has a tensor for each of the node's implicit inputs.
  Tensors run(const Tensors& inputs, std::span<const Tensor> captured) const;

 private:
  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<const Program> program_;
  std::vector<std::size_t> capturePositions_;
};

}  // namespace ql::onnx_ops
