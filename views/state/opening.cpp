#include "views/state/opening.h"

#include <QDir>

#include "core/formats/read_model.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/sample_files.h"
#include "views/state/open_checkpoint.h"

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
    if (isModel(path)) {
      models.push_back(path);
    } else if (mayHoldLabels(path)) {
      labels.push_back(path);
    } else if (looksLikeSamples(path)) {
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

}  // namespace

Opened carryOut(OpenRequest request, const OpenFiles& current, Progress& progress) {
  Opened opened{.files = request.replaceAll ? OpenFiles{} : current};
  OpenFiles& files = opened.files;
  sortOutCheckpoints(request);
  sortByContent(request, files.inputs);

  const auto read = [&](const Path& path) {
    progress.begin(tr("Reading {}", fileNameOf(path)));
    return openModel(path);
  };
  for (const Side side : kSides) {
    if (!request.models[side].empty()) files.models[side] = read(request.models[side]);
  }
  std::vector<ModelPtr> unplaced;
  for (const Path& path : request.unsorted) {
    unplaced.push_back(read(path));
    require(unplaced.size() <= 2,
            "There are more than two models here. Give a reference and a quantized one.");
  }
  if (unplaced.size() == 2) files.models = inOrder(unplaced[0], unplaced[1]);
  if (unplaced.size() == 1 && request.side) files.models[*request.side] = unplaced[0];
  if (unplaced.size() == 1 && !request.side) place(unplaced[0], files.models);
  opened.notice = takeCheckpoint(request, current, files);

  if (request.inputs) files.inputs = *request.inputs;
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
  }
  return opened;
}

}  // namespace ql
