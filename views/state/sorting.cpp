#include "views/state/sorting.h"

#include <QDir>
#include <algorithm>

#include "core/base/error.h"
#include "core/formats/checkpoint/checkpoint.h"
#include "core/formats/checkpoint/training_log.h"
#include "core/formats/dumps/saved_inputs.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/gguf/imatrix.h"
#include "core/formats/read_model.h"
#include "core/formats/safetensors/read_safetensors_model.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/sample_files.h"
#include "core/formats/scales/side_file.h"
#include "views/state/sorting_language.h"

namespace ql {
namespace {

/// A model's folder on a hub has the weights that it was exported from, too.
bool holdsExportedModel(const Path& folder) {
  return !QDir(QString::fromStdString(folder))
              .entryList({"*.onnx", "*.tflite", "*.pb"}, QDir::Files)
              .isEmpty();
}

bool isLog(const Path& path) {
  return !isFolder(path) && !detectModelFormat(path) && !readTrainingLog(path).empty();
}

void sortOutCheckpoints(OpenRequest& request) {
  if (request.side) return;  // It was dropped as a model, and the reader says why it is none.
  std::vector<Path> checkpoints;
  std::vector<Path> prefixes;
  std::erase_if(request.unsorted, [&](const Path& path) {
    if (looksLikeCheckpoint(path) && !(isFolder(path) && holdsExportedModel(path)) &&
        !isRunnableSafetensorsModel(path)) {
      // The files of one checkpoint are often dropped together.
      const Path first = readCheckpoint(path).files.front();
      if (std::ranges::count(prefixes, first) == 0) checkpoints.push_back(path);
      prefixes.push_back(first);
      return true;
    }
    if (!isLog(path)) return false;
    request.log = path;
    return true;
  });
  require(checkpoints.size() <= (request.log.empty() ? 2 : 1),
          "There are {} checkpoints here. Give one, with a graph, a log or one other checkpoint.",
          checkpoints.size());
  if (checkpoints.empty()) return;
  if (checkpoints.size() == 2 || !request.checkpoint.empty()) request.log = checkpoints.front();
  if (request.checkpoint.empty()) request.checkpoint = checkpoints.back();
}

bool isModel(const Path& path) {
  const std::optional<Format> format = detectModelFormat(path);
  if (format == Format::Gguf) return !looksLikeImatrix(path);
  return format == Format::Safetensors ? isRunnableSafetensorsModel(path) : format.has_value();
}

/// A plain folder or .npz may be inputs as well, so it counts only where it was dropped for the quantized
/// model.
void sortOutGraphless(OpenRequest& request) {
  std::erase_if(request.unsorted, [&](const Path& path) {
    if (isModel(path) || (isFolder(path) && holdsExportedModel(path))) return false;
    const bool insisted = request.side == Side::Quantized && request.unsorted.size() == 1 && isFolder(path);
    const QString suffix = QFileInfo(QString::fromStdString(path)).suffix();
    // Lines of a name and a number may as well be labels.
    const bool mayBeLabels =
        suffix == "txt" && request.side != Side::Quantized && !readFileStart(path, 4).starts_with("TRT-");
    if (!(insisted ? mayBeDump(path) : isToolsDump(path)) && (mayBeLabels || !isSideFile(path))) return false;
    require(request.graphless.empty(), "There are two dumps or files of scales here. Give one at a time.");
    request.graphless = path;
    return true;
  });
}

/// A list of classes has no signature, and an array of them looks like any other, so here the name decides.
bool mayHoldLabels(const Path& path) {
  const QFileInfo file(QString::fromStdString(path));
  const bool isLabelJson = file.suffix() == "json" && (mentions(file.fileName().toStdString(), "label") ||
                                                       mentions(file.fileName().toStdString(), "class"));
  return file.isFile() &&
         (isLabelJson ||
          QStringList{"txt", "csv", "tsv", "jsonl"}.contains(file.suffix(), Qt::CaseInsensitive) ||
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

void sortOutInputs(OpenRequest& request, const InputOptions& currentInputs) {
  std::vector<Path> models;
  std::vector<Path> inputs;
  std::vector<Path> labels;
  for (const Path& path : unfolded(request.unsorted)) {
    const bool model = isModel(path);
    if (model && isGgufFile(path)) {
      // The parts of a split file are one model.
      if (const Path first = firstGgufPart(path); first == path || std::ranges::count(models, first) == 0)
        models.push_back(first);
    } else if (!model && mayHoldLabels(path) && !holdsSavedInputs(path)) {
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

}  // namespace

void sortByContent(OpenRequest& added, const InputOptions& currentInputs) {
  sortOutGraphless(added);
  sortOutCheckpoints(added);
  sortOutLanguageFiles(added, currentInputs);
  sortOutInputs(added, currentInputs);
  if (!added.checkpoint.empty()) readCheckpoint(added.checkpoint);
  require(
      added.log.empty() || looksLikeCheckpoint(added.log) || isLog(added.log),
      "This text names no variable that failed to load, so it is no training log that QuantLens can read.");
}

}  // namespace ql
