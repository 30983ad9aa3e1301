#include "core/analysis/runtimes/inner_tensors.h"

#include <set>

namespace ql {
namespace {

/// One sample, as the quantized model takes it.
class QuantizedSample : public Samples {
 public:
  explicit QuantizedSample(const PreparedPair& pair)
      : inputs_(pair.inputsFor(pair.read(pair.someSamples(1).at(0))).quantized) {}

  std::int64_t size() const override { return 1; }
  Tensors read(std::int64_t /*index*/) const override { return inputs_; }
  std::string description() const override { return {}; }

 private:
  Tensors inputs_;
};

}  // namespace

std::vector<InnerTensor> layersAsWritten(const PreparedPair& pair) {
  std::vector<InnerTensor> tensors;
  for (const Layer& layer : pair.matching().layers) {
    const Value& value = pair.plan(Side::Quantized).value(layer.taps.quantized.slot);
    if (pair.measurable(layer) && value.producer != kNone) tensors.push_back({value.name, value.name});
  }
  return tensors;
}

std::vector<InnerTensor> layersOfOptimized(const PreparedPair& pair, const Path& optimized,
                                           Progress& progress) {
  const ModelPtr fused = openModel(optimized);
  const QuantizedSample sample(pair);
  const PreparedPair both(Sided<ModelPtr>{pair.models().quantized, fused}, sample, {.threads = 1}, progress);
  std::vector<InnerTensor> tensors;
  std::set<std::string> found;
  for (const Layer& layer : both.matching().layers) {
    if (!both.measurable(layer) || layer.doubtful() || layer.factors) continue;
    const Value& value = fused->plan->value(layer.taps.quantized.slot);
    const std::string& name = both.plan(Side::Reference).value(layer.taps.reference.slot).name;
    if (value.producer != kNone && found.insert(name).second) tensors.push_back({value.name, name, layer});
  }
  // Past a fused operator that QuantLens cannot run, the names that are left still serve.
  for (const InnerTensor& tensor : layersAsWritten(pair)) {
    const ValueId kept = fused->graph().findValue(tensor.name);
    if (kept != kNone && fused->graph().values[kept].producer != kNone && !found.contains(tensor.name))
      tensors.push_back(tensor);
  }
  return tensors;
}

}  // namespace ql
