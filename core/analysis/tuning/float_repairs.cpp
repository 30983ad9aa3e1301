#include "core/analysis/tuning/float_repairs.h"

#include <algorithm>

namespace ql {
namespace {

/// A wider type keeps a range's faults, so one that cuts off this much is replaced.
constexpr double kSaturatingShare = 0.01;

/// The name that a node had before ONNX Runtime replaced it with an integer operator.
std::string nameBeforeQuantizing(const std::string& name) {
  constexpr std::string_view kSuffix = "_quant";
  return name.ends_with(kSuffix) ? name.substr(0, name.size() - kSuffix.size()) : name;
}

}  // namespace

FloatRepairs::FloatRepairs(const PreparedPair& pair, const Comparison& comparison)
    : comparison_(comparison), sites_(pair, comparison) {}

std::vector<int> FloatRepairs::sitesIn(const std::vector<int>& layers) const {
  const std::set<int> wanted(layers.begin(), layers.end());
  return sites_.where([&](const RoundingSite& site) { return wanted.contains(site.layer); });
}

std::vector<int> FloatRepairs::quantizedLayers() const {
  std::set<int> layers;
  for (const RoundingSite& site : sites_.all()) {
    if (site.layer != kNone && comparison_.layers[site.layer].own.outcome != Outcome::NotMeasured)
      layers.insert(site.layer);
  }
  return {layers.begin(), layers.end()};
}

Repair FloatRepairs::inFloat(const std::vector<int>& layers) const { return sites_.without(sitesIn(layers)); }

Repair FloatRepairs::allInFloatBut(const std::vector<int>& layers) const {
  return sites_.withOnly(sitesIn(layers));
}

std::int64_t FloatRepairs::extraBytes(const std::vector<int>& layers) const {
  std::int64_t bytes = 0;
  for (const int site : sitesIn(layers)) bytes += sites_[site].extraBytes;
  return bytes;
}

std::vector<int> FloatRepairs::tiedTo(int layer) const {
  std::set<int> tied{layer};
  for (const int site : sites_.withTied(sitesIn({layer}))) tied.insert(sites_[site].layer);
  return {tied.begin(), tied.end()};
}

Overrides FloatRepairs::overridesFor(const std::vector<int>& layers) const {
  Overrides overrides;
  const OpenModel& model = *comparison_.models.quantized;
  for (const int index : layers) {
    const LayerResult& layer = comparison_.layers[index];
    const NodeId node = layer.mainNode.quantized;
    if (node != kNone) overrides.denylist.push_back(comparison_.nameOf(layer, Side::Quantized));
    if (node != kNone && (layer.weights || layer.quantizer == kNone) &&
        !model.graph().nodes[node].name.empty()) {
      overrides.nodesToExclude.push_back(nameBeforeQuantizing(model.graph().nodes[node].name));
    }
    if (layer.quantizer == kNone) continue;
    Overrides::Activation activation{
        .tensor = comparison_.nameOf(layer, Side::Reference),
        .isSigned = model.quantizers[layer.quantizer].quantization.grid.lowest < 0};
    if (layer.saturatedShare > kSaturatingShare)
      activation.range = {layer.histograms.reference.lowest, layer.histograms.reference.highest};
    overrides.activations.push_back(std::move(activation));
  }
  return overrides;
}

}  // namespace ql
