#include "core/analysis/tuning/float_layers.h"

#include <algorithm>
#include "core/analysis/fixes/toolchain.h"

namespace ql {
namespace {

/// A wider type keeps a range's faults, so one that cuts off this much is replaced.
constexpr double kSaturatingShare = 0.01;

/// What ONNX Runtime adds to the name of a node that it replaces.
constexpr std::string_view kNodeSuffixes[]{"_quant", "_matmul_Q4", "_matmul_Q8", "_Q4", "_Q8"};

}  // namespace

FloatLayers::FloatLayers(const PreparedPair& pair, const Comparison& comparison)
    : comparison_(comparison),
      onlyExcludes_(comparison.models.quantized->file->format == Format::TfLite ||
                    hasIntegerOperators(*comparison.models.quantized)),
      patcher_(pair, comparison),
      sites_(patcher_.sites()) {}

std::vector<int> FloatLayers::sitesIn(const std::vector<int>& layers) const {
  std::vector<int> sites;
  for (const int layer : layers) std::ranges::copy(sites_.inLayer(layer), std::back_inserter(sites));
  return sites;
}

std::vector<int> FloatLayers::quantizedLayers() const {
  std::set<int> layers;
  for (const RoundingSite& site : sites_.all()) {
    if (site.layer != kNone && comparison_.layers[site.layer].own.outcome != Outcome::NotMeasured)
      layers.insert(site.layer);
  }
  return {layers.begin(), layers.end()};
}

Patch FloatLayers::inFloat(const std::vector<int>& layers) {
  return patcher_.patchFor(patcher_.fixesRemoving(sitesIn(layers)));
}

std::set<int> FloatLayers::readersOf(const RoundingSite& site) const {
  std::set<int> layers;
  if (site.subject != RoundingSite::Subject::Activation || site.quantizer == kNone) return layers;
  for (const NodeId reader : comparison_.quantizerAt(site.quantizer)->readers) {
    const int layer = comparison_.layerOfNode.quantized[reader];
    if (layer != kNone && !sitesIn({layer}).empty()) layers.insert(layer);
  }
  return layers;
}

Patch FloatLayers::asAdvised(const std::vector<int>& layers) {
  const std::set<int> chosen(layers.begin(), layers.end());
  std::vector<int> sites = sitesIn(layers);
  std::erase_if(sites, [&](int site) {
    return onlyExcludes_ && !std::ranges::includes(chosen, readersOf(sites_[site]));
  });
  return patcher_.patchFor(patcher_.fixesRemoving(sites));
}

std::string FloatLayers::nameToExclude(const LayerResult& layer) const {
  std::string name = comparison_.models.quantized->graph().nodes[layer.mainNode.quantized].name;
  const NodeId original = layer.mainNode.reference;
  if (original != kNone && comparison_.models.reference->graph().nodes[original].name == name) return name;
  for (const std::string_view suffix : kNodeSuffixes) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

Patch FloatLayers::allInFloatBut(const std::vector<int>& layers) const {
  return sites_.withOnly(sitesIn(layers));
}

std::int64_t FloatLayers::extraBytes(const std::vector<int>& layers) const {
  std::int64_t bytes = 0;
  for (const int site : sitesIn(layers)) bytes += sites_[site].extraBytes;
  return bytes;
}

std::vector<int> FloatLayers::tiedTo(int layer) const {
  std::set<int> tied{layer};
  for (const int site : sites_.withTied(sitesIn({layer}))) tied.insert(sites_[site].layer);
  for (const int site : onlyExcludes_ ? sitesIn({tied.begin(), tied.end()}) : std::vector<int>())
    tied.merge(readersOf(sites_[site]));
  return {tied.begin(), tied.end()};
}

Overrides FloatLayers::overridesFor(const std::vector<int>& layers) const {
  Overrides overrides;
  const OpenModel& model = *comparison_.models.quantized;
  for (const int index : layers) {
    const LayerResult& layer = comparison_.layers[index];
    const NodeId node = layer.mainNode.quantized;
    if (node != kNone) overrides.denylist.push_back(comparison_.nameOf(layer, Side::Quantized));
    if (node != kNone && (layer.weights || layer.quantizer == kNone || onlyExcludes_) &&
        !model.graph().nodes[node].name.empty()) {
      overrides.nodesToExclude.push_back(nameToExclude(layer));
    }
    if (layer.quantizer == kNone || hasIntegerOperators(model)) continue;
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
