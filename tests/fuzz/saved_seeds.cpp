#include <nlohmann/json.hpp>

#include "core/analysis/pair/pair_samples.h"
#include "core/request/saved/saved_comparison.h"
#include "tests/fuzz/seeds.h"

namespace ql::fuzz {
namespace {

File savedComparisonOf(const Case& pair) {
  const CaseFolder folder(pair);
  const Sided<ModelPtr> models{openModel(folder.find("reference")), openModel(folder.find("model"))};
  const auto samples = openSamples({.generatedCount = 2}, models);
  Progress progress;
  const auto comparison = compareModels(models, *samples, {}, progress);
  const SavedComparison saved = recordComparison(
      *comparison, analyseSensitivity(*comparison, *samples, {}, progress), {}, {}, "compare");
  auto json = nlohmann::json::parse(encodeSavedComparison(saved, folder.find("model") + ".quantlens"));
  for (nlohmann::json& file : json["files"]) {
    if (file.is_object()) file["path"] = kAbsentFolder + file["relative"].get<std::string>();
  }
  return {"saved.json", json.dump()};
}

}  // namespace

/// Each with its models, and without.
std::vector<Case> savedSeeds() {
  std::vector<Case> seeds;
  for (Case pair : quantizedPairs()) {
    pair.push_back(savedComparisonOf(pair));
    seeds.push_back(pair);
    seeds.push_back({pair.back()});
  }
  return seeds;
}

}  // namespace ql::fuzz
