#include "views/state/open_saved.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/request/saved/reopen.h"

namespace ql {
namespace {

Opened openedFrom(const std::shared_ptr<const Reopened>& reopened) {
  if (!reopened->withModels) return {.files = {.stored = reopened}, .reopened = reopened};
  const PairSettings& settings = reopened->saved.settings;
  const Sided<ModelPtr>& models = reopened->comparison->models;
  return {.files = {.models = models,
                    .inputs = settings.inputs,
                    .checkpoint = settings.checkpoint,
                    .subset = settings.subset,
                    .choices = settings.choices,
                    .stamps = {{models.reference, reopened->stamps.reference},
                               {models.quantized, reopened->stamps.quantized}}},
          .reopened = reopened};
}

std::vector<Path> placesOf(const SavedComparison& saved) {
  return {saved.models.reference.path,    saved.models.quantized.path, saved.variables.reference.path,
          saved.variables.quantized.path, saved.inputs.path,           saved.labels.path};
}

}  // namespace

std::optional<Opened> openSaved(const OpenRequest& request, const OpenFiles& current, Progress& progress) {
  std::vector<Path> saved;
  std::vector<Path> others;
  for (const Path& path : request.unsorted) (looksLikeSavedComparison(path) ? saved : others).push_back(path);
  for (const Side side : kSides) {
    if (!request.models[side].empty()) others.push_back(request.models[side]);
  }
  if (saved.empty()) {
    if (!current.stored || request.replaceAll || others.empty()) return std::nullopt;
    const std::vector<Path> known = placesOf(current.stored->saved);
    others.insert(others.end(), known.begin(), known.end());
    const auto again = reopenComparison(current.stored->path, others, progress);
    const bool foundMore = placesOf(again->saved) != known || again->withModels;
    return foundMore ? std::optional(openedFrom(again)) : std::nullopt;
  }

  require(saved.size() == 1, "There are {} saved comparisons here. Give one.", saved.size());
  require(
      !request.inputs && !request.choices && request.checkpoint.empty(),
      "A saved comparison brings its own inputs and settings. Open it alone, and change them afterwards.");
  Opened opened = openedFrom(reopenComparison(saved.front(), others, progress));
  const std::vector<Path> used = placesOf(opened.reopened->saved);
  for (const Path& other : others) {
    if (std::ranges::none_of(used, [&](const Path& path) { return isSameFile(path, other); }))
      opened.notice = tr("{} was not opened, as the saved comparison does not use it.", fileNameOf(other));
  }
  return opened;
}

}  // namespace ql
