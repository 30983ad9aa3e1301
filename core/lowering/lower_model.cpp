#include "core/lowering/lower_model.h"

#include "core/lowering/node_lowering.h"

namespace ql {

std::shared_ptr<const Plan> lowerModel(const Model& model) {
  return lowerGraph(model.graph, [](NodeLowering&) { refuse("this operator is not supported"); });
}

}  // namespace ql
