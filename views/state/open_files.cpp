#include "views/state/open_files.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/dumps/dump.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/scales/side_file.h"
#include "core/formats/text/text_samples.h"
#include "core/request/saved/reopen.h"
#include "views/state/sorting.h"

namespace ql {
namespace {

using Sources = Sided<ModelSource>;

std::vector<Path> placesOf(const SavedComparison& saved) {
  return {saved.models.reference.path,
          saved.models.quantized.path,
          saved.variables.reference.path,
          saved.variables.quantized.path,
          saved.inputs.path,
          saved.labels.path,
          saved.classes.path,
          saved.tokenizer.path,
          saved.imatrix.path};
}

OpenFiles filesOfSaved(const std::shared_ptr<const Reopened>& reopened) {
  return {reopened->withModels ? reopened->opened : Opened(), reopened};
}

/// For a saved comparison, or a model that the open one lacks. Nothing for anything else.
std::optional<OpenFiles> openSaved(const OpenRequest& added, const OpenFiles& current, Progress& progress) {
  std::vector<Path> saved;
  std::vector<Path> others;
  for (const Path& path : added.unsorted) (looksLikeSavedComparison(path) ? saved : others).push_back(path);
  for (const Side side : kSides) {
    if (!added.models[side].empty()) others.push_back(added.models[side]);
  }
  if (saved.empty()) {
    if (!current.reopened || current.reopened->withModels || added.replaceAll || others.empty())
      return std::nullopt;
    const std::vector<Path> known = placesOf(current.reopened->saved);
    others.insert(others.end(), known.begin(), known.end());
    const auto again = reopenComparison(current.reopened->path, others, progress);
    const bool foundMore = placesOf(again->saved) != known || again->withModels;
    return foundMore ? std::optional(filesOfSaved(again)) : std::nullopt;
  }
  require(saved.size() == 1, "There are {} saved comparisons here. Give one.", saved.size());
  require(
      !added.inputs && !added.choices && added.checkpoint.empty(),
      "A saved comparison brings its own inputs and settings. Open it alone, and change them afterwards.");
  OpenFiles files = filesOfSaved(reopenComparison(saved.front(), others, progress));
  const std::vector<Path> used = placesOf(files.reopened->saved);
  for (const Path& other : others) {
    if (std::ranges::none_of(used, [&](const Path& path) { return isSameFile(path, other); }))
      files.notice = tr("{} was not opened, as the saved comparison does not use it.", fileNameOf(other));
  }
  return files;
}

Sources inOrder(const ModelSource& first, const ModelSource& second) {
  // Of two float models, the one with a file of scales beside it is the export.
  const auto hasScales = [](const ModelSource& source) { return !sideFileBeside(source.file->path).empty(); };
  const bool turned =
      isMoreQuantized(*first.model, *second.model) ||
      (!isMoreQuantized(*second.model, *first.model) && hasScales(first) && !hasScales(second));
  return turned ? Sources{second, first} : Sources{first, second};
}

/// Where one more model goes when the user did not say.
void place(const ModelSource& source, Sources& sources) {
  if (sources.reference.model && sources.quantized.model) {
    sources[isMoreQuantized(*source.model, *sources.reference.model) ? Side::Quantized : Side::Reference] =
        source;
  } else if (sources.reference.model) {
    sources = inOrder(sources.reference, source);
  } else if (sources.quantized.model) {
    sources = inOrder(source, sources.quantized);
  } else {
    sources[source.model->quantizers.empty() ? Side::Reference : Side::Quantized] = source;
  }
}

/// Which of two models is the quantized one shows only once they are read.
void addModels(const OpenRequest& added, Sources& sources, Progress& progress) {
  const auto read = [&](const Path& path, bool mayLackGraph = false) {
    ModelSource source = readSource(path, progress, mayLackGraph);
    require(mayLackGraph || !source.lacksGraph(),
            "{}: this file has no graph. Give it after the float model that it was made from", path);
    if (!source.lacksGraph()) source.model = openModel(source.file);
    return source;
  };
  for (const Side side : kSides) {
    if (!added.models[side].empty()) sources[side] = read(added.models[side], side == Side::Quantized);
  }
  std::vector<ModelSource> unplaced;
  for (const Path& path : added.unsorted) {
    unplaced.push_back(read(path));
    require(unplaced.size() <= 2,
            "There are more than two models here. Give a reference and a quantized one.");
  }
  if (unplaced.size() == 2) sources = inOrder(unplaced[0], unplaced[1]);
  if (unplaced.size() == 1 && added.side) sources[*added.side] = unplaced[0];
  if (unplaced.size() == 1 && !added.side) place(unplaced[0], sources);
}

/// A dump is the device where there is a quantized model or its scales. All else stands in for that model.
void addGraphless(OpenRequest& added, Sources& sources, Progress& progress) {
  if (added.graphless.empty()) return;
  const bool isDump = mayBeDump(added.graphless);
  const ModelSource& quantized = sources.quantized;
  if (isDump && quantized.file && !quantized.dump && added.side != Side::Quantized) {
    added.device = {.on = added.graphless};
  } else if (isDump || !quantized.file ||
             !isSameFile(sideFileBeside(quantized.file->path), added.graphless)) {
    sources.quantized = readSource(added.graphless, progress, isDump);
  }
}

/// Lengths may be left over from another network.
void dropForeignDimensions(InputOptions& inputs, const Graph& graph) {
  const std::vector<FreeDimension> known = freeDimensionsOf(graph);
  std::erase_if(inputs.dimensions, [&](const auto& entry) {
    return std::ranges::count(known, entry.first, &FreeDimension::name) == 0;
  });
}

Request amended(Request request, const OpenRequest& added, const Sources& sources, bool newModels) {
  if (added.choices) request.choices = *added.choices;
  if (!added.checkpoint.empty()) request.checkpoint = added.checkpoint;
  if (!added.log.empty() || newModels) request.log = added.log;
  if (!added.checkpoint.empty() || newModels) request.variables.reset();
  if (newModels) request.task = added.task;
  // A dump is of the pair that it was given for, but a pair may be completed after it.
  const bool wasWhole = request.hasPair();
  if (added.device) request.device = *added.device;
  if (!added.device && newModels && wasWhole) request.device = {.python = request.device.python};
  if (!std::ranges::all_of(
          kSides, [&](Side side) { return !sources[side].file || sources[side].file->weightFile; }) &&
      !added.inputs)
    request.inputs.imatrix.clear();  // It is left over from other models.
  if (added.inputs) {
    request.inputs = *added.inputs;
    request.subset = added.subset;
    if (!holdsImages(request.inputs.path)) {
      request.inputs.images = {};
      request.inputs.imageChoice = ImageChoice::None;
    }
    if (!holdsSounds(request.inputs.path)) request.inputs.sounds = {};
  }
  if (!sources.reference.model) return request;
  dropForeignDimensions(request.inputs, sources.reference.model->graph());
  request.inputs = withTextRecognised(request.inputs, sources.reference.model->graph());
  return request;
}

bool showsQuantizers(const ModelSource& source) { return source.model && !source.model->quantizers.empty(); }

/// What was just given must fit. What is left over from another network must not keep this one from opening.
/// Gives false if the request was changed.
bool settle(const Misfit& misfit, const OpenRequest& added, Request& request, std::string& notice) {
  if (misfit.part == Misfit::Part::Checkpoint) notice = misfit.message;
  if (misfit.part == Misfit::Part::Choices) {
    if (added.choices) throw Error(misfit.message);
    notice = tr("The chosen outputs and input values were put aside, as they do not fit this model. {}",
                misfit.message);
    request.choices = {};
    return false;
  }
  if (misfit.part == Misfit::Part::Inputs && !request.inputs.path.empty()) {
    if (added.inputs) throw Error(misfit.message);
    notice = tr("The inputs were put aside, as they do not fit this model. {}", misfit.message);
    request.inputs = {};
    request.subset = {};
    return false;
  }
  return true;
}

}  // namespace

OpenRequest exampleRequest() {
  return {.models = {":/example/float.onnx", ":/example/quantized.onnx"},
          .inputs = InputOptions{.path = ":/example/inputs.npz"},
          .replaceAll = true};
}

OpenRequest rerunRequest(const Reopened& reopened) {
  const Request& request = reopened.opened.request;
  return {.models = request.models,
          .inputs = request.inputs,
          .checkpoint = request.checkpoint,
          .replaceAll = true,
          .subset = request.subset,
          .choices = request.choices,
          .task = request.task};
}

InputOptions withPath(InputOptions options, const Path& path) {
  if (!options.path.empty() && options.path != path) options.labels = options.classes = {};
  options.path = path;
  return options;
}

OpenFiles carryOut(OpenRequest added, const OpenFiles& current, Progress& progress) {
  if (auto saved = openSaved(added, current, progress)) return *std::move(saved);
  const Opened before = added.replaceAll ? Opened() : current.opened;
  sortByContent(added, before.request.inputs);
  Sources sources = before.sources;
  addModels(added, sources, progress);
  addGraphless(added, sources, progress);
  const bool newModels = Sided{sources.reference.model, sources.quantized.model} != before.models() ||
                         sources.quantized.file != before.sources.quantized.file;
  Request request = amended(before.request, added, sources, newModels);

  OpenFiles files{.newInputs = added.inputs || added.device};
  bool sidesGuessed = !added.side && added.models == Sided<Path>() && !sources.quantized.lacksGraph() &&
                      !showsQuantizers(sources.reference) && !showsQuantizers(sources.quantized);
  for (bool settled = false; !settled;) {
    files.opened = openRequest(requestOn(sources, request), progress, sources);
    sources = files.opened.sources;
    settled = std::ranges::all_of(files.opened.misfits, [&](const Misfit& misfit) {
      return settle(misfit, added, request, files.notice);
    });
    // A quantizer whose bit width was a placeholder shows only under the choices.
    if (std::exchange(sidesGuessed, false) && showsQuantizers(sources.reference) &&
        !showsQuantizers(sources.quantized)) {
      std::swap(sources.reference, sources.quantized);
      settled = false;
    }
  }
  return files;
}

Request requestOn(const Sided<ModelSource>& sources, Request request) {
  for (const Side side : kSides)
    request.models[side] = sources[side].file ? sources[side].file->path : Path();
  const bool aboutVariables = !request.checkpoint.empty() || !request.log.empty();
  request.purpose = aboutVariables ? Purpose::Checkpoint : Purpose::Inspect;
  if (request.hasPair()) request.purpose = Purpose::Compare;
  return request;
}

}  // namespace ql
