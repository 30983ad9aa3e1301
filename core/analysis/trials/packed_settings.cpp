#include "core/analysis/trials/packed_settings.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/model/blocks.h"
#include "core/graph/weight_file.h"
#include "core/tensor/ggml_encoding.h"

namespace ql {
namespace {

/// Shares add up only roughly, so a setting that is to keep the answers aims below their bound.
constexpr double kLossAimedAt = 0.8;

std::string kindOfSite(const RoundingSite& site, const Comparison& comparison) {
  const bool ofWeights = site.subject == RoundingSite::Subject::Weights;
  return ofWeights ? blockPlaceOf(comparison.layers[site.layer].weights->names.quantized).kind : "";
}

/// One kind of tensor at Q8_0.
struct RaisedKind {
  std::string kind;
  std::vector<int> layers;
  double share = 0;
  std::int64_t extraBytes = 0;

  double gainPerByte() const { return share / static_cast<double>(extraBytes); }
};

RaisedKind raisedKind(const Comparison& comparison, const RoundingSites& sites,
                      const std::vector<int>& members) {
  const GgmlType& wide = *ggmlTypeNamed("Q8_0");
  const std::vector<StoredWeight>& stored = comparison.models.quantized->file->weightFile->weights;
  RaisedKind raised{kindOfSite(sites[members.front()], comparison)};
  std::set<std::string> counted;
  for (const int index : members) {
    if (sites[index].subject != RoundingSite::Subject::Weights) continue;
    const LayerResult& result = comparison.layers[sites[index].layer];
    const auto weight = std::ranges::find(stored, result.weights->names.quantized, &StoredWeight::name);
    if (weight == stored.end() || weight->shape.back() % wide.blockValues != 0 || !weight->grid ||
        weight->grid->bits() >= wide.bits)
      continue;
    raised.layers.push_back(sites[index].layer);
    raised.share += result.weightShare;
    // The output may read the tokens' table too.
    if (counted.insert(weight->name).second)
      raised.extraBytes +=
          std::max<std::int64_t>(wide.bytesOf(elementCount(weight->shape)) - weight->bytes, 1);
  }
  return raised;
}

Setting settingOfKinds(std::span<const RaisedKind> kinds, bool all, const Comparison& comparison) {
  Setting setting;
  std::vector<std::string> names;

  for (const RaisedKind& kind : kinds) {
    addFixes(setting.fixes, {fixAt(comparison, FixKind::WiderWeights, kind.layers)});
    setting.result.extraBytes += kind.extraBytes;
    names.push_back(kind.kind);
  }
  setting.result.key = all ? "8-bit-weights" : "8-bit:" + join(names, ",");
  setting.result.name = all ? tr("8-bit weights") : tr("8 bits for {}", join(names, ", "));
  return setting;
}

}  // namespace

bool keepsWeightsPacked(const Comparison& comparison) {
  return comparison.models.reference->file->weightFile && comparison.models.quantized->file->weightFile;
}

std::vector<std::vector<int>> sitesByKind(const RoundingSites& sites, const Comparison& comparison) {
  std::map<std::string, std::size_t> groupOfKind;
  std::vector<std::vector<int>> groups;
  for (const int index : sites.where(&RoundingSite::isStored)) {
    const auto [entry, isNew] = groupOfKind.try_emplace(kindOfSite(sites[index], comparison), groups.size());
    if (isNew) groups.emplace_back();
    groups[entry->second].push_back(index);
  }
  return groups;
}

std::vector<Setting> packedSettingsFor(const Comparison& comparison, const RoundingSites& sites) {
  std::vector<RaisedKind> kinds;
  for (const std::vector<int>& members : sitesByKind(sites, comparison)) {
    RaisedKind raised = raisedKind(comparison, sites, members);
    if (!raised.layers.empty()) kinds.push_back(std::move(raised));
  }
  // Each setting costs a run of a large model, and nobody needs one where the answers are kept.
  if (kinds.empty() || comparison.verdict.answers == Answers::Kept) return {};
  std::ranges::stable_sort(kinds, std::greater(), &RaisedKind::gainPerByte);
  std::size_t enough = 0;
  for (double left = 1; enough < kinds.size() && left * comparison.judgement.loss() > kLossAimedAt;)
    left -= kinds[enough++].share;
  std::vector<Setting> settings;
  for (const std::size_t count : std::set<std::size_t>{1, std::max<std::size_t>(enough, 1), kinds.size()}) {
    settings.push_back(settingOfKinds(std::span(kinds).first(count), count == kinds.size(), comparison));
  }
  return settings;
}

}  // namespace ql
