#include "core/analysis/weights/metadata_differences.h"

#include <algorithm>
#include <set>

#include "core/graph/weight_file.h"

namespace ql {
namespace {

using Entries = std::map<std::string, std::string>;

bool startsWithAny(const std::string& key, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return key.starts_with(start); });
}

/// Any quantizer or splitter changes these.
bool isExpectedToDiffer(const std::string& key) {
  return startsWithAny(key,
                       {"general.file_type", "general.quantization_version", "split.", "quantization_config.",
                        "compression_config.", "_name_or_path", "transformers_version"});
}

bool changesTokens(const std::string& key) {
  return key.starts_with("tokenizer.ggml.") &&
         startsWithAny(key.substr(key.rfind('.') + 1),
                       {"model", "pre", "tokens", "merges", "scores", "bos_token_id", "add_"});
}

void addDifferences(const Sided<const Entries*>& entries, std::vector<MetadataDifference>& differences) {
  std::set<std::string> keys;
  for (const Side side : kSides) {
    for (const auto& [key, value] : *entries[side]) keys.insert(key);
  }
  for (const std::string& key : keys) {
    MetadataDifference difference{key};
    for (const Side side : kSides) {
      if (entries[side]->contains(key)) difference.values[side] = entries[side]->at(key);
    }
    if (difference.values.reference != difference.values.quantized && !isExpectedToDiffer(key))
      differences.push_back(std::move(difference));
  }
}

}  // namespace

std::vector<MetadataDifference> compareMetadata(const Sided<const Model*>& models) {
  const WeightFile& reference = *models.reference->weightFile;
  const WeightFile& quantized = *models.quantized->weightFile;
  std::vector<MetadataDifference> differences;
  if (models.reference->format == models.quantized->format)
    addDifferences({&models.reference->metadata, &models.quantized->metadata}, differences);
  const bool bothRun = !reference.settings.empty() && !quantized.settings.empty();
  const bool runAlike = bothRun && reference.settings == quantized.settings;
  bool explained = false;
  for (MetadataDifference& each : differences) {
    // Newer converters add keys whose values were the defaults before.
    const bool inBoth = each.values.reference && each.values.quantized;
    const bool ofNetwork = each.key == "general.architecture" ||
                           (!runAlike && each.key.starts_with(quantized.architecture + '.') &&
                            !each.key.ends_with(".context_length"));
    each.matters = inBoth && (ofNetwork || changesTokens(each.key));
    explained = explained || (inBoth && ofNetwork);
  }
  if (bothRun && !explained) {
    const std::size_t first = differences.size();
    addDifferences({&reference.settings, &quantized.settings}, differences);
    for (MetadataDifference& each : std::span(differences).subspan(first)) each.matters = true;
  }
  std::ranges::stable_partition(differences, &MetadataDifference::matters);
  return differences;
}

}  // namespace ql
