// Whether the two files make a meaningful pair at all.
#include <algorithm>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

std::int64_t countWeighted(const Anatomy& model, const std::function<bool(int)>& counts) {
  std::int64_t count = 0;
  for (int group = 0; group < model.groups().size(); ++group) {
    const Step* head = model.headOf(model.groups()[group]);
    if (head != nullptr && model.flow().weightsOf(*head) != kNone && counts(group)) ++count;
  }
  return count;
}

}  // namespace

void examinePair(Examination& examination) {
  const Sided<ModelPtr>& models = examination.comparison.models;
  const auto warn = [&](FindingKind kind, std::string title, std::string evidence, std::string advice) {
    examination.remarks.push_back({.kind = kind,
                                   .severity = Severity::Warning,
                                   .title = std::move(title),
                                   .evidence = std::move(evidence),
                                   .advice = std::move(advice)});
  };
  if (isSameFile(models.reference->file->path, models.quantized->file->path)) {
    warn(FindingKind::SameFile, tr("The same file was given as both models."),
         tr("Both are {}.", fileNameOf(models.reference->file->path)),
         tr("Give the float model and its quantized version."));
    return;
  }

  Sided<std::int64_t> all;
  Sided<std::int64_t> paired;
  for (const Side side : kSides) {
    std::set<int> groups;
    for (const GroupPair& pair : examination.pair.matching().groups) {
      if (!pair.endsOnly) groups.insert(pair.groups[side]);
    }
    all[side] = countWeighted(examination.pair.anatomy(side), [](int) { return true; });
    paired[side] =
        countWeighted(examination.pair.anatomy(side), [&](int group) { return groups.contains(group); });
  }
  // Fused and unsupported operators hide their weights, so one side well matched is enough.
  if (2 * paired.reference < all.reference && 2 * paired.quantized < all.quantized) {
    warn(FindingKind::DifferentNetworks, tr("The two models do not seem to be the same network."),
         tr("Only {} of the reference's {} layers with weights, and {} of the other model's {}, have a "
            "partner.",
            paired.reference, all.reference, paired.quantized, all.quantized),
         tr("Check that the quantized model was made from this float model."));
  }

  const auto coarse = std::ranges::count_if(models.reference->quantizers, [](const Quantizer& quantizer) {
    return quantizer.quantization.grid.bits() < 16;
  });
  if (coarse > 0) {
    warn(FindingKind::ReferenceQuantized, tr("The reference is itself quantized."),
         tr("{} has {} quantizers, so the figures leave out what those lose.",
            fileNameOf(models.reference->file->path), coarse),
         isMoreQuantized(*models.reference, *models.quantized)
             ? tr("The two models may be the wrong way round: swap them.")
             : tr("Use the original float model as the reference, if you have it."));
  }
}

}  // namespace ql
