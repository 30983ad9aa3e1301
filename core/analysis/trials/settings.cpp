#include "core/analysis/trials/settings.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/trials/packed_settings.h"
#include "core/analysis/trials/work.h"

namespace ql {
namespace {

using Subject = RoundingSite::Subject;

/// No change is free: this keeps a tiny gain at no cost from coming first.
constexpr double kLeastCost = 0.05;
/// A product on 16-bit activations takes about half as long again as one on 8 bits, and one in float twice
/// that.
constexpr double kWideProductCost = 0.5;
/// Other weights take a float copy of their own to try. A model with more is left to its shares.
constexpr std::int64_t kMostWeightsCopied = std::int64_t{1} << 28;

class SettingMaker {
 public:
  SettingMaker(const PreparedPair& pair, const Comparison& comparison, Patcher& patcher)
      : comparison_(comparison),
        patcher_(patcher),
        sites_(patcher.sites()),
        model_(pair.anatomy(Side::Quantized)) {
    for (const StepId id : model_.flow().steps()) {
      if (const double products = productsOf(model_, id); products > 0)
        allProducts_ += products_[id] = products;
    }
  }

  std::vector<Setting> make() const {
    const Setting perChannel = otherWeights("per-channel", tr("A scale for each weight channel"), 0);
    const Setting eightBits = otherWeights("8-bit-weights", tr("8-bit weights"), 8);
    const Setting wide = wideActivations();
    const Setting inputsOnly = productsInputsOnly();
    const Setting& weights = eightBits.fixes.empty() ? perChannel : eightBits;
    std::vector<Setting> settings{
        perChannel, eightBits, wide, inputsOnly, floatTail(), both(weights, wide), both(weights, inputsOnly)};
    std::erase_if(settings, [](const Setting& setting) { return setting.fixes.empty(); });
    return settings;
  }

 private:
  const Quantization& gridOf(const RoundingSite& site) const {
    return comparison_.quantizerAt(site.quantizer)->quantization;
  }

  /// With `bits` 0, those with one scale keep their width. Otherwise the narrower ones get it.
  Setting otherWeights(const char* key, std::string name, int bits) const {
    Setting setting{{.key = key, .name = std::move(name)}};
    const std::vector<int> chosen = sites_.where([&](const RoundingSite& site) {
      if (site.subject != Subject::Weights || site.quantizer == kNone ||
          isFloat(gridOf(site).grid.codeType) || comparison_.quantizerAt(site.quantizer)->packed())
        return false;
      const bool isTable = !model_.plan().step(site.step).meaning.channelAxis;
      const auto usesFewBits = [&] { return patcher_.usesFewBits(*comparison_.quantizerAt(site.quantizer)); };
      return bits > 0 ? gridOf(site).grid.bits() < bits || usesFewBits()
                      : gridOf(site).perTensor() && !isTable && !usesFewBits();
    });
    std::int64_t copied = 0;
    std::vector<int> layers;
    for (const int index : chosen) {
      const Shape& shape = comparison_.layers[layers.emplace_back(sites_[index].layer)].weights->shape;
      copied += elementCount(shape);
      setting.result.extraBytes +=
          bits > 0 ? elementCount(shape) * std::max(0, bits - gridOf(sites_[index]).grid.bits()) / 8
                   : 4 * (shape[0] - 1);
    }
    if (!layers.empty() && copied <= kMostWeightsCopied)
      setting.fixes = {fixAt(comparison_, bits > 0 ? FixKind::WiderWeights : FixKind::PerChannel, layers)};
    return setting;
  }

  Setting wideActivations() const {
    Setting setting{{.key = "16-bit-activations", .name = tr("16-bit activations"), .productsWidened = 1}};
    const auto isNarrow = [&](const RoundingSite& site) {
      return !site.isStored() && site.quantizer != kNone && gridOf(site).grid.bits() < 16;
    };
    if (std::ranges::any_of(sites_.all(), isNarrow)) setting.fixes = {{FixKind::WiderTensors}};
    return setting;
  }

  Setting productsInputsOnly() const {
    const std::vector<int> others = patcher_.roundingsAwayFromProducts();
    Setting setting{{.key = "products-only", .name = tr("Rounding only what products with weights read")}};
    const bool anyActivation =
        std::ranges::any_of(others, [&](int index) { return !sites_[index].isStored(); });
    if (!anyActivation) return setting;
    setting.fixes = {{FixKind::ProductsOnly}};
    for (const int index : others) setting.result.extraBytes += sites_[index].extraBytes;
    // A runtime computes a convolution whose result is not rounded in float, and a product of two activations
    // too.
    for (const auto& [id, products] : products_) {
      const Step& step = model_.plan().step(id);
      if (step.meaning.op == "Conv" || model_.flow().weightsOf(step) == kNone)
        setting.result.productsWidened += products / allProducts_;
    }
    return setting;
  }

  /// What comes after the last products: their results, and whatever decodes those.
  Setting floatTail() const {
    ById<SlotId, bool> feedsProduct(model_.plan().slotCount());
    for (const StepId id : model_.flow().steps() | std::views::reverse) {
      const Step& step = model_.plan().step(id);
      const bool feeds = products_.contains(id) || std::ranges::any_of(step.outputs, [&](SlotId output) {
                           return output != kNone && feedsProduct[output];
                         });
      for (const SlotId input : step.inputs) {
        if (input != kNone && feeds) feedsProduct[input] = true;
      }
    }
    const auto tail = sites_.where([&](const RoundingSite& site) {
      return site.subject != Subject::Weights && site.step != kNone && !products_.contains(site.step) &&
             !feedsProduct[model_.plan().step(site.step).outputs[0]];
    });
    Setting setting{{.key = "float-tail", .name = tr("Leaving all after the last products in float")},
                    patcher_.fixesRemoving(tail)};
    for (const int index : tail) setting.result.extraBytes += sites_[index].extraBytes;
    return setting;
  }

  static Setting both(const Setting& first, const Setting& second) {
    if (first.fixes.empty() || second.fixes.empty()) return {};
    Setting setting{{.key = first.result.key + '+' + second.result.key,
                     .name = tr("{} + {}", first.result.name, second.result.name),
                     .extraBytes = first.result.extraBytes + second.result.extraBytes,
                     .productsWidened = second.result.productsWidened},
                    second.fixes};
    addFixes(setting.fixes, first.fixes);
    return setting;
  }

  const Comparison& comparison_;
  Patcher& patcher_;
  const RoundingSites& sites_;
  const Anatomy& model_;
  std::map<StepId, double> products_;
  double allProducts_ = 0;
};

}  // namespace

double Setting::cost(const Comparison& comparison) const {
  const auto bytes =
      static_cast<double>(std::max<std::int64_t>(1, comparison.models.quantized->file->fileBytes));
  return kLeastCost + std::min(4.0, static_cast<double>(result.extraBytes) / bytes) +
         kWideProductCost * result.productsWidened;
}

std::vector<Setting> settingsFor(const PreparedPair& pair, const Comparison& comparison, Patcher& patcher) {
  if (keepsWeightsPacked(comparison)) return packedSettingsFor(comparison, patcher.sites());
  return SettingMaker(pair, comparison, patcher).make();
}

void trySettings(std::vector<Setting>& settings, const Comparison& comparison, Patcher& patcher,
                 Trials& trials, const Patch& base, std::int64_t samples) {
  if (settings.empty()) return;
  std::vector<Patch> variants;
  for (const Setting& setting : settings) variants.emplace_back(patcher.patchFor(setting.fixes)).add(base);
  const std::vector<Score> scores =
      trials.run(tr("Trying settings of the whole model"), base, variants, samples);
  for (std::size_t index = 0; index < settings.size(); ++index) {
    SettingResult& result = settings[index].result;
    const Judgement& judgement = scores[index + 1].judgement;
    result.answers = judgement.answers();
    result.agreement = judgement.tasks.empty() ? kUndefined : judgement.tasks.front().agreement;
    result.gainDb = scores[index + 1].ran() ? taskGainDb(scores[0].judgement, judgement) : kUndefined;
  }
  std::ranges::stable_sort(settings, std::greater(), [&](const Setting& setting) {
    return std::fmax(setting.result.gainDb, -1) / setting.cost(comparison);
  });
}

}  // namespace ql
