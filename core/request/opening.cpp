#include "core/request/opening.h"

#include <algorithm>

#include "core/analysis/checkpoint/freeze.h"
#include "core/analysis/pair/pair_samples.h"
#include "core/base/memory.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/single_sample.h"

namespace ql {
namespace {

using ModelFile = std::shared_ptr<const Model>;

void attempt(Opened& opened, Misfit::Part part, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    opened.misfits.push_back({part, error.what()});
  }
}

Sided<ModelFile> filesUnderChoices(Opened& opened, Choices& applied) {
  Sided<ModelFile> files{opened.sources.reference.file, opened.sources.quantized.file};
  std::vector<ModelFile> present{files.reference, files.quantized};
  std::erase(present, nullptr);
  if (present.empty()) return files;
  attempt(opened, Misfit::Part::Choices, [&] {
    present = applyChoices(present, opened.request.choices);
    applied = opened.request.choices;
    if (files.reference) files.reference = present.front();
    if (files.quantized) files.quantized = present.back();
  });
  return files;
}

/// A pair cannot be compared unfrozen, so there a graph that lies with its own variables takes those.
Path variablesFor(const Request& request, Side side, const Model& file) {
  if (request.variables) return (*request.variables)[side];
  if (request.purpose == Purpose::Checkpoint || !needsCheckpoint(file)) return {};
  if (!request.checkpoint.empty()) return request.checkpoint;
  return request.hasPair() && TensorBundle::prefixesAt(file.path).size() == 1 ? file.path : Path();
}

void openModels(Opened& opened) {
  Choices choices;
  const Sided<ModelFile> files = filesUnderChoices(opened, choices);
  for (const Side side : kSides) {
    ModelFile file = files[side];
    if (!file) continue;
    ModelSource& source = opened.sources[side];
    Path variables = variablesFor(opened.request, side, *file);
    if (source.model && source.choices == choices && source.variables == variables) continue;
    if (!variables.empty()) {
      const Path given = std::exchange(variables, {});
      attempt(opened, Misfit::Part::Checkpoint, [&] {
        file = freeze(*file, given);
        variables = given;
      });
    }
    if (!source.model || source.model->file != file) source.model = openModel(file);
    source.choices = choices;
    source.variables = variables;
    source.companions.clear();
    stampCompanions(*file, source.companions);
  }
}

std::shared_ptr<const Samples> subsetOf(std::shared_ptr<const Samples> samples, const SampleSubset& subset) {
  if (!subset.only.empty()) return singleSample(samples, findSample(*samples, subset.only));
  if (subset.first <= 0 || subset.first >= samples->size()) return samples;
  return firstSamples(std::move(samples), subset.first);
}

void openInputs(Opened& opened, Progress& progress) {
  const Request& request = opened.request;
  const ModelPtr& reference = opened.sources.reference.model;
  if (!reference || (!request.hasPair() && request.inputs.path.empty())) return;
  if (!request.inputs.path.empty()) progress.begin(tr("Reading {}", fileNameOf(request.inputs.path)));
  stampInputs(request.inputs, opened.inputStamps);
  attempt(opened, Misfit::Part::Inputs, [&] {
    opened.samples = subsetOf(request.hasPair() ? openSamples(request.inputs, opened.models())
                                                : openSamples(request.inputs, *reference->file),
                              request.subset);
    if (const auto used = opened.samples->imagePreparation()) opened.request.inputs.images = *used;
  });
}

}  // namespace

ModelSource readSource(const Path& path, Progress& progress) {
  progress.begin(tr("Reading {}", fileNameOf(path)));
  ModelSource source{.stamp = stampOf(path, SourceKind::Model)};
  source.file = readModel(path);
  stampCompanions(*source.file, source.companions);
  return source;
}

Stamps Opened::stamps() const {
  Stamps all = inputStamps;
  for (const Side side : kSides) {
    if (!sources[side].file) continue;
    all.push_back(sources[side].stamp);
    all.insert(all.end(), sources[side].companions.begin(), sources[side].companions.end());
  }
  return all;
}

std::vector<Path> Opened::paths() const {
  std::vector<Path> all = request.paths();
  for (const Side side : kSides) {
    if (sources[side].model) std::ranges::copy(filesOf(*sources[side].model->file), std::back_inserter(all));
  }
  return all;
}

void Opened::requireWhole() const {
  if (!misfits.empty()) throw Error(misfits.front().message);
}

Opened openRequest(Request request, Progress& progress, Sided<ModelSource> known) {
  const Progress::Scope scope(progress);
  if (request.maxMemory > 0) setMemoryLimit(request.maxMemory);
  Opened opened{.request = std::move(request)};
  for (const Side side : kSides) {
    const Path& path = opened.request.models[side];
    if (path.empty()) continue;
    const bool isKnown = known[side].file && known[side].file->path == path;
    opened.sources[side] = isKnown ? std::move(known[side]) : readSource(path, progress);
  }
  openModels(opened);
  openInputs(opened, progress);
  return opened;
}

}  // namespace ql
