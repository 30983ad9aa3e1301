#include "core/formats/samples/run_inputs.h"

#include "core/base/error.h"
#include "core/formats/samples/input_matching.h"

namespace ql {

Tensors readRunInputs(const Path& path, const Graph& graph) {
  if (graph.inputs.empty()) return {};
  Tensors tensors;
  for (const StoredArray& array : arraysForInputs(openArrays(path), graph, path)) {
    const Value& input = graph.values[graph.inputs[tensors.size()]];
    const Tensor tensor = array.read();
    tensors.push_back(inContext(array.place(), [&] {
      if (!fitsShape(tensor.shape(), input)) failOnShape(tensor.shape(), input);
      return toInputType(tensor, input);
    }));
  }
  return tensors;
}

}  // namespace ql
