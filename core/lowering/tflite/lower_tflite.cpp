#include "core/lowering/tflite/lower_tflite.h"

#include "core/lowering/tflite/operators.h"

namespace ql {
namespace {

const tflite::OperatorTable& allOperators() {
  static const tflite::OperatorTable all = [] {
    using namespace tflite;
    OperatorTable merged{{"UNIDIRECTIONAL_SEQUENCE_LSTM", sequenceLstm},
                         {"TFLite_Detection_PostProcess", detectionPostProcess},
                         {"aeq.hadamard_rotation", hadamardRotation}};
    for (const auto family : {weightedOperators, elementwiseOperators, reducingOperators, movingOperators,
                              pickingOperators, describingOperators, controlFlowOperators, variableOperators})
      merged.merge(family());
    return merged;
  }();
  return all;
}

}  // namespace

std::shared_ptr<const Plan> lowerTfLite(const Model& model) {
  return lowerGraph(model.graph, [](NodeLowering& n) {
    const auto entry = allOperators().find(n.node().op);
    // A custom operator must not pass for the builtin of the same name.
    const bool isCustom = !n.node().domain.empty();
    if (entry == allOperators().end() ||
        isCustom != (entry->first.starts_with("TFLite_") || entry->first.starts_with("aeq.")))
      isCustom ? refuse("this custom operator is not supported") : refuse("this operator is not supported");
    if (!tflite::lowerIfRotation(n)) entry->second(n);
  });
}

std::vector<std::string> tfLiteOperators() {
  std::vector<std::string> names;
  for (const auto& [name, lower] : allOperators()) names.push_back(name);
  return names;
}

}  // namespace ql
