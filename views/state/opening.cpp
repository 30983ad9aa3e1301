#include "views/state/opening.h"

#include <QDir>

#include "core/analysis/checkpoint/freeze.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/sample_files.h"
#include "views/state/open_checkpoint.h"
#include "views/state/open_saved.h"

namespace ql {
namespace {

bool isModel(const Path& path) { return detectModelFormat(path).has_value(); }

/// A list of classes has no signature, and an array of them looks like any other, so here the name decides.
bool mayHoldLabels(const Path& path) {
  const QFileInfo file(QString::fromStdString(path));
  return file.isFile() && (QStringList{"txt", "csv", "tsv"}.contains(file.suffix(), Qt::CaseInsensitive) ||
                           isLabelsName(file.completeBaseName().toStdString()));
}

/// A folder that holds models stands for them, and for the inputs beside them if there is no choice of those.
std::vector<Path> unfolded(const std::vector<Path>& paths) {
  constexpr int kMostEntries = 200;  // More than that is a data set.
  std::vector<Path> all;
  for (const Path& path : paths) {
    std::vector<Path> models;
    std::vector<Path> others;
    const QFileInfoList entries =
        isFolder(path) && !isModel(path)
            ? QDir(QString::fromStdString(path)).entryInfoList(QDir::Files | QDir::Readable, QDir::Name)
            : QFileInfoList();
    if (entries.size() <= kMostEntries) {
      for (const QFileInfo& entry : entries) {
        const Path inside = entry.filePath().toStdString();
        (isModel(inside) ? models : others).push_back(inside);
      }
    }
    if (models.empty()) {
      all.push_back(path);
      continue;
    }
    all.insert(all.end(), models.begin(), models.end());
    std::erase_if(others, [](const Path& other) { return mayHoldLabels(other) || !looksLikeSamples(other); });
    if (others.size() == 1) all.push_back(others.front());
  }
  return all;
}

/// Moves everything but models out of `request.unsorted`, to where it belongs.
void sortByContent(OpenRequest& request, const InputOptions& currentInputs) {
  std::vector<Path> models;
  std::vector<Path> inputs;
  std::vector<Path> labels;
  for (const Path& path : unfolded(request.unsorted)) {
    const bool model = isModel(path);
    if (!model && mayHoldLabels(path)) {
      labels.push_back(path);
    } else if (!model && looksLikeSamples(path)) {
      inputs.push_back(path);
    } else {
      models.push_back(path);  // If it is none, its reader says best what is wrong with it.
    }
  }
  require(inputs.size() <= 1, "{} files hold inputs. Give one, or the folder that holds them all.",
          inputs.size());
  if (!inputs.empty()) {
    request.inputs = withPath(request.inputs.value_or(currentInputs), inputs.front());
  }
  for (const Path& path : labels) {
    if (request.inputs.value_or(currentInputs).path.empty() || labels.size() > 1) {
      models.push_back(path);
    } else {
      request.inputs = request.inputs.value_or(currentInputs);
      request.inputs->labels = path;
    }
  }
  request.unsorted = std::move(models);
}

Sided<ModelPtr> inOrder(const ModelPtr& first, const ModelPtr& second) {
  return isMoreQuantized(*first, *second) ? Sided<ModelPtr>{second, first} : Sided<ModelPtr>{first, second};
}

/// Where one more model goes when the user did not say.
void place(const ModelPtr& model, Sided<ModelPtr>& models) {
  if (models.reference && models.quantized) {
    models[isMoreQuantized(*model, *models.reference) ? Side::Quantized : Side::Reference] = model;
  } else if (models.reference) {
    models = inOrder(models.reference, model);
  } else if (models.quantized) {
    models = inOrder(model, models.quantized);
  } else {
    models[model->quantizers.empty() ? Side::Reference : Side::Quantized] = model;
  }
}

/// Lengths may be left over from another network.
void dropForeignDimensions(InputOptions& inputs, const Graph& graph) {
  const std::vector<FreeDimension> known = freeDimensionsOf(graph);
  std::erase_if(inputs.dimensions, [&](const auto& entry) {
    return std::ranges::count(known, entry.first, &FreeDimension::name) == 0;
  });
}

/// Reads models, and notes how their files were at that moment.
class ModelReader {
 public:
  explicit ModelReader(Progress& progress) : progress_(progress) {}

  std::shared_ptr<const Model> read(const Path& path) {
    progress_.begin(tr("Reading {}", fileNameOf(path)));
    if (!read_.contains(path)) {
      Stamp stamp = stampOf(path, SourceKind::Model);
      read_[path] = {readModel(path), std::move(stamp)};
    }
    return read_[path].first;
  }

  /// For each model of `files` that `before` does not have.
  void stampNewModels(const OpenFiles& before, OpenFiles& files) const {
    for (const Side side : kSides) {
      const ModelPtr& model = files.models[side];
      if (!model || files.stamps.contains(model)) continue;
      Stamps& stamps = files.stamps[model];
      if (const auto found = read_.find(model->file->path); found != read_.end()) {
        stamps = {found->second.second};
      } else {
        // It was frozen from a graph that was open already.
        for (const auto& [earlier, itsStamps] : before.stamps) {
          if (earlier->file->path == model->file->path) stamps = itsStamps;
        }
      }
      stampCompanions(*model->file, stamps);
    }
  }

 private:
  Progress& progress_;
  std::map<Path, std::pair<std::shared_ptr<const Model>, Stamp>> read_;
};

bool hasAny(const Choices& choices) { return !choices.outputs.empty() || !choices.inputValues.empty(); }

/// Choices and a checkpoint apply to models as their files have them, so this reads those again.
/// Gives a notice if choices that were left over had to be dropped.
std::string applyChoicesTo(OpenFiles& files, bool asked, ModelReader& reader) {
  std::vector<std::shared_ptr<const Model>> models;
  for (const Side side : kSides) {
    if (files.models[side]) models.push_back(reader.read(files.models[side]->file->path));
  }
  if (models.empty()) return {};
  std::string notice;
  try {
    models = applyChoices(models, files.choices);
  } catch (const Error& error) {
    if (asked) throw;
    notice = tr("The chosen outputs and input values were put aside, as they do not fit this model. {}",
                error.what());
    files.choices = {};
  }
  auto model = models.begin();
  for (const Side side : kSides) {
    if (!files.models[side]) continue;
    if (*model != files.models[side]->file) files.models[side] = openModel(*model);
    ++model;
  }
  return notice;
}

bool showsQuantizers(const ModelPtr& model) { return model && !model->quantizers.empty(); }

/// Returns a notice, or nothing.
std::string takeModels(const OpenRequest& request, const OpenFiles& current, OpenFiles& files,
                       ModelReader& reader) {
  for (const Side side : kSides) {
    if (!request.models[side].empty()) files.models[side] = openModel(reader.read(request.models[side]));
  }
  std::vector<ModelPtr> unplaced;
  for (const Path& path : request.unsorted) {
    unplaced.push_back(openModel(reader.read(path)));
    require(unplaced.size() <= 2,
            "There are more than two models here. Give a reference and a quantized one.");
  }
  if (unplaced.size() == 2) files.models = inOrder(unplaced[0], unplaced[1]);
  if (unplaced.size() == 1 && request.side) files.models[*request.side] = unplaced[0];
  if (unplaced.size() == 1 && !request.side) place(unplaced[0], files.models);

  const bool hadChoices = hasAny(files.choices);
  if (request.choices) files.choices = *request.choices;
  const bool choose =
      (hadChoices || hasAny(files.choices)) && (request.choices || files.models != current.models);
  const bool refreeze = !request.checkpoint.empty() && std::ranges::any_of(kSides, [&](Side side) {
    return files.models[side] && wasFrozenHere(*files.models[side]->file);
  });
  if (!choose && !refreeze) return {};
  const bool sidesGuessed = !request.side && request.models == Sided<Path>() &&
                            !showsQuantizers(files.models.reference) &&
                            !showsQuantizers(files.models.quantized);
  std::string notice = applyChoicesTo(files, request.choices.has_value(), reader);
  // A quantizer whose bit width was a placeholder shows only now.
  if (sidesGuessed && showsQuantizers(files.models.reference) && !showsQuantizers(files.models.quantized))
    std::swap(files.models.reference, files.models.quantized);
  return notice;
}

}  // namespace

Opened carryOut(OpenRequest request, const OpenFiles& current, Progress& progress) {
  if (auto saved = openSaved(request, current, progress)) return *std::move(saved);
  Opened opened{.files = request.replaceAll || current.stored ? OpenFiles{} : current};
  OpenFiles& files = opened.files;
  sortOutCheckpoints(request);
  sortByContent(request, files.inputs);

  ModelReader reader(progress);
  opened.notice = takeModels(request, current, files, reader);
  if (std::string notice = takeCheckpoint(request, current, files); !notice.empty())
    opened.notice = std::move(notice);
  reader.stampNewModels(current, files);

  if (request.inputs) {
    files.inputs = *request.inputs;
    files.subset = request.subset;
  }
  if (request.inputs && holdsImages(files.inputs.path)) {
    opened.imagesGuessed = !request.preparationChosen && files.inputs.path != current.inputs.path &&
                           files.inputs.images == ImagePreparation();
  } else if (request.inputs) {
    files.inputs.images = {};
  }
  if (files.models.reference) dropForeignDimensions(files.inputs, files.models.reference->graph());
  if (!files.models.reference || files.inputs.path.empty()) return opened;
  if (!request.inputs && files.models == current.models) return opened;
  progress.begin(tr("Reading {}", fileNameOf(files.inputs.path)));
  try {
    opened.samples = openSamples(files.inputs, *files.models.reference->file);
  } catch (const Error& error) {
    if (request.inputs) throw;
    // Inputs left over from another network must not keep this one from opening.
    opened.notice = tr("The inputs were put aside, as they do not fit this model. {}", error.what());
    files.inputs = {};
    files.subset = {};
  }
  return opened;
}

}  // namespace ql
