#include "core/formats/samples/run_inputs.h"

#include "core/base/error.h"
#include "core/formats/samples/array_samples.h"
#include "core/formats/samples/input_matching.h"

namespace ql {

Tensors readRunInputs(const Path& path, const Graph& graph) {
  if (graph.inputs.empty()) return {};
  const SampleFiles files = inContext(path, [&] { return findSampleFiles(path); });
  require(!files.names.empty() && (files.kind == SampleKind::Arrays || files.kind == SampleKind::OnnxTensors),
          "{}: a run takes an .npz or .npy file, or a folder of input_N.pb", path);
  Tensors tensors;
  for (const StoredArray& array : arraysForInputs(openArraysOfOneRun(files, graph), graph, path)) {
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
