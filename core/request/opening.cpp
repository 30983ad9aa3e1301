#include "core/request/opening.h"

#include <algorithm>

#include "core/analysis/checkpoint/freeze.h"
#include "core/analysis/pair/fused_products.h"
#include "core/analysis/pair/pair_samples.h"
#include "core/analysis/pair/taken_branches.h"
#include "core/analysis/scales/apply_side_file.h"
#include "core/base/memory.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/formats/dumps/saved_inputs.h"
#include "core/formats/hub_folder.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/single_sample.h"
#include "core/formats/scales/side_file.h"
#include "core/formats/text/text_samples.h"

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

Sided<ModelFile> filesWithGraphs(const Opened& opened) {
  const auto& [reference, quantized] = opened.sources;
  if (reference.lacksGraph() || (quantized.lacksGraph() && !reference.file)) {
    fail("{}: this file has no graph. Give it after the float model that it was made from",
         (reference.lacksGraph() ? reference : quantized).file->path);
  }
  return {reference.file, quantized.lacksGraph() ? reference.file : quantized.file};
}

/// A tool that keeps its quantizers in a file of their own exports a float graph beside it.
ModelFile withSideFile(const Opened& opened, const ModelFile& file, const Choices& choices) {
  const ModelSource& source = opened.sources.quantized;
  if (source.lacksGraph()) {
    Model model = source.dump ? *file : applySideFile(*file, source.file->path);
    if (source.dump)
      model.notes = {
          tr("There is no quantized file, so the graph, names and quantizers that are shown for it are the "
             "reference's.")};
    model.path = source.file->path;
    model.companionFiles.clear();
    return std::make_shared<const Model>(std::move(model));
  }
  const bool applies = !choices.ignoresSideFile && file->format == Format::Onnx &&
                       opened.request.purpose != Purpose::Coverage && !file->path.starts_with(":/");
  const Path beside = applies ? sideFileBeside(file->path) : Path();
  const auto isCoarse = [](const Quantizer& quantizer) {
    return quantizer.quantization.scale || quantizer.dynamic;
  };
  if (beside.empty() || std::ranges::any_of(openModel(file)->quantizers, isCoarse)) return file;
  Model model = applySideFile(*file, beside);
  model.companionFiles.push_back(fileNameOf(beside));
  model.notes.push_back(tr("It was applied because it lies beside the model. --no-side-file leaves it out."));
  return std::make_shared<const Model>(std::move(model));
}

Sided<ModelFile> filesUnderChoices(Opened& opened, Choices& applied) {
  const Choices& choices = opened.request.choices;
  Sided<ModelFile> files = filesWithGraphs(opened);
  if (!choices.signature.empty()) {
    attempt(opened, Misfit::Part::Choices, [&] {
      const auto hasAny = [](const ModelFile& file) { return file && !file->signatures.empty(); };
      require(hasAny(files.reference) || hasAny(files.quantized),
              "only a TensorFlow Lite model has signatures to choose from");
      const auto chosen = [&](const ModelFile& file) {
        return file ? readSignature(file, choices.signature) : file;
      };
      files = {chosen(files.reference), chosen(files.quantized)};
    });
  }
  if (files.quantized) files.quantized = withSideFile(opened, files.quantized, choices);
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

void openModels(Opened& opened, const Progress& progress) {
  Choices choices;
  const Sided<ModelFile> bases = filesWithGraphs(opened);
  const Sided<ModelFile> files = filesUnderChoices(opened, choices);
  Sided<ModelFile> unopened;
  for (const Side side : kSides) {
    ModelFile file = files[side];
    if (!file) continue;
    ModelSource& source = opened.sources[side];
    Path variables = variablesFor(opened.request, side, *file);
    const bool sameBase = !source.base || source.base == bases[side];
    source.base = bases[side];
    if (source.model && source.choices == choices && source.variables == variables && sameBase &&
        source.model->file->sideFile == file->sideFile)
      continue;
    if (!variables.empty()) {
      const Path given = std::exchange(variables, {});
      attempt(opened, Misfit::Part::Checkpoint, [&] {
        file = freeze(*file, given);
        variables = given;
      });
    }
    if (!source.model || source.wholeModel()->file != file) {
      source.undoRewriting();
      unopened[side] = file;
    }
    source.choices = choices;
    source.variables = variables;
    source.companions.clear();
    stampCompanions(*file, source.companions);
  }
  forEachInParallel(2, threadsFor(2, static_cast<int>(opened.request.threads)), progress,
                    [&](int /*worker*/, std::int64_t index) {
                      if (const Side side = kSides[index]; unopened[side])
                        opened.sources[side].model = openModel(unopened[side]);
                    });
}

std::shared_ptr<const Samples> subsetOf(std::shared_ptr<const Samples> samples, Opened& opened) {
  const SampleSubset& subset = opened.request.subset;
  if (!subset.only.empty()) {
    opened.firstSample = findSample(*samples, subset.only);
    return singleSample(samples, opened.firstSample);
  }
  if (subset.first <= 0 || subset.first >= samples->size()) return samples;
  return firstSamples(std::move(samples), subset.first);
}

void openDevice(Opened& opened, Progress& progress) {
  const DeviceChoice& device = opened.request.device;
  require(device.on.empty() || !opened.sources.quantized.dump,
          "{}: this is a dump already, so nothing can run on {}. Give the quantized model in its place",
          opened.request.models.quantized, device.on);
  if (device.dump().empty()) return;
  progress.begin(tr("Reading {}", fileNameOf(device.dump())));
  opened.inputStamps.push_back(stampOf(device.dump(), SourceKind::Model));
  opened.dump = std::make_shared<const Dump>(readDump(device.dump()));
}

/// Generated inputs would not be the device's.
std::shared_ptr<const Samples> openAllSamples(const Opened& opened, const InputOptions& inputs) {
  const Request& request = opened.request;
  const Model& reference = *opened.sources.reference.model->file;
  if (!request.hasPair()) return openSamples(inputs, reference);
  const std::shared_ptr<const Dump>& dump = opened.dump ? opened.dump : opened.sources.quantized.dump;
  if (!dump || !request.inputs.path.empty()) return openSamples(inputs, opened.models());
  std::shared_ptr<const Samples> samples = inputsWithin(*dump, reference);
  require(samples != nullptr,
          "{}: this dump does not hold its inputs. Give the inputs that the device ran on", dump->path);
  return samples;
}

void openInputs(Opened& opened, Progress& progress) {
  const Request& request = opened.request;
  const ModelPtr& reference = opened.sources.reference.model;
  const bool needsSamples = request.hasPair() || request.purpose == Purpose::Repair;
  if (!reference || (!needsSamples && request.inputs.path.empty())) return;
  if (!request.inputs.path.empty()) progress.begin(tr("Reading {}", fileNameOf(request.inputs.path)));
  attempt(opened, Misfit::Part::Inputs, [&] {
    const InputOptions inputs =
        withTokenizerOf(request.inputs, {request.models.reference, request.models.quantized});
    stampInputs(inputs, opened.inputStamps);
    opened.samples = subsetOf(openAllSamples(opened, inputs), opened);
    if (const auto used = opened.samples->imagePreparation()) opened.request.inputs.images = *used;
  });
}

ModelPtr reopened(const OpenModel& model, const std::function<Model(const Model&)>& rewrite) {
  return openModel(
      inContext(model.file->path, [&] { return std::make_shared<const Model>(rewrite(*model.file)); }));
}

/// So that they can be layers, the nodes of a branch that all samples take become the model's own, and the
/// reference's products are joined where the quantized model has them fused.
void rewriteForPairing(Opened& opened) {
  const Sided<ModelSource> before = opened.sources;
  for (const Side side : kSides) opened.sources[side].undoRewriting();
  if (opened.request.purpose != Purpose::Compare || !opened.request.hasPair() || !opened.samples) return;
  const Sided<BranchChoices> taken = branchesTakenBy(*opened.samples, opened.models());
  for (const Side side : {Side::Quantized, Side::Reference}) {
    ModelSource& source = opened.sources[side];
    const ModelPtr whole = source.model;
    source.branches = taken[side];
    if (!source.branches.empty())
      source.model = reopened(*whole, [&](const Model& file) { return withBranches(file, source.branches); });
    if (side == Side::Reference) source.joined = productsFusedIn(opened.models());
    if (!source.joined.empty())
      source.model =
          reopened(*source.model, [&](const Model& file) { return withProductsJoined(file, source.joined); });
    if (source.model != whole) source.whole = whole;
    // The window keeps its layout and its selection for as long as a model stays the same object.
    if (source.branches == before[side].branches && source.joined == before[side].joined)
      source.model = before[side].model;
  }
}

void readSources(Opened& opened, Sided<ModelSource> known, Progress& progress) {
  const bool hasPair = opened.request.hasPair();
  const int threads = threadsFor(hasPair ? 2 : 1, static_cast<int>(opened.request.threads));
  forEachInParallel(2, threads, progress, [&](int /*worker*/, std::int64_t index) {
    const Side side = kSides[index];
    Path& path = opened.request.models[side];
    if (path.empty()) return;
    const bool isKnown = known[side].file && known[side].file->path == path;
    opened.sources[side] =
        isKnown ? std::move(known[side]) : readSource(path, progress, side == Side::Quantized && hasPair);
    path = opened.sources[side].file->path;
  });
}

}  // namespace

ModelSource readSource(const Path& given, Progress& progress, bool takesDump) {
  const Path path = modelMeantBy(given);
  progress.begin(tr("Reading {}", fileNameOf(path)));
  ModelSource source{.stamp = stampOf(path, SourceKind::Model)};
  const bool isModel = detectModelFormat(path).has_value();
  if (takesDump && !isModel && mayBeDump(path)) {
    source.dump = std::make_shared<const Dump>(readDump(path));
    source.file = std::make_shared<const Model>(Model{.path = path});
    return source;
  }
  const bool holdsScales = !isModel && isSideFile(path);
  source.file =
      holdsScales ? std::make_shared<const Model>(Model{.path = path, .sideFile = path}) : readModel(path);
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
  for (const Stamp& stamp : inputStamps) {
    if (!stamp.path.empty() && std::ranges::count(all, stamp.path) == 0) all.push_back(stamp.path);
  }
  for (const Side side : kSides) {
    if (sources[side].model) std::ranges::copy(filesOf(*sources[side].model->file), std::back_inserter(all));
  }
  return all;
}

void Opened::requireWhole() const {
  if (!misfits.empty()) throw Error(misfits.front().message);
}

std::vector<std::string> notesOn(const Sided<ModelPtr>& models) {
  std::vector<std::string> notes;
  for (const Side side : kSides) {
    if (!models[side]) continue;
    for (const std::string& note : models[side]->file->notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  return notes;
}

Opened openRequest(Request request, Progress& progress, Sided<ModelSource> known) {
  const Progress::Scope scope(progress);
  if (request.maxMemory > 0) setMemoryLimit(request.maxMemory);
  Opened opened{.request = std::move(request)};
  readSources(opened, std::move(known), progress);
  openModels(opened, progress);
  openDevice(opened, progress);
  openInputs(opened, progress);
  rewriteForPairing(opened);
  return opened;
}

}  // namespace ql
