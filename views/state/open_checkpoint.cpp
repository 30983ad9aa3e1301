#include "views/state/open_checkpoint.h"

#include <QDir>

#include <algorithm>

#include "core/analysis/checkpoint/freeze.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/formats/checkpoint/training_log.h"
#include "core/formats/read_model.h"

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

}  // namespace

void sortOutCheckpoints(OpenRequest& request) {
  if (request.side) return;  // It was dropped as a model, and the reader says why it is none.
  std::vector<Path> checkpoints;
  std::vector<Path> prefixes;
  std::erase_if(request.unsorted, [&](const Path& path) {
    if (looksLikeCheckpoint(path) && !(isFolder(path) && holdsExportedModel(path))) {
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

std::string takeCheckpoint(const OpenRequest& request, const OpenFiles& before, OpenFiles& files) {
  if (!request.checkpoint.empty()) {
    readCheckpoint(request.checkpoint);
    files.checkpoint = request.checkpoint;
  }
  if (!request.log.empty()) {
    require(
        looksLikeCheckpoint(request.log) || isLog(request.log),
        "This text names no variable that failed to load, so it is no training log that QuantLens can read.");
    files.log = request.log;
  } else if (files.models != before.models) {
    files.log.clear();
  }
  if (!files.models.reference || !files.models.quantized) return {};
  if (request.checkpoint.empty() && files.models == before.models) return {};
  std::string notice;
  for (const Side side : kSides) {
    std::shared_ptr<const Model> model = files.models[side]->file;
    if (!needsCheckpoint(*model)) continue;
    if (files.checkpoint.empty() && TensorBundle::prefixesAt(model->path).size() != 1) continue;
    try {
      model = freeze(*model, files.checkpoint.empty() ? model->path : files.checkpoint);
    } catch (const Error& error) {
      notice = error.what();
    }
    if (model != files.models[side]->file) files.models[side] = openModel(model);
  }
  return notice;
}

}  // namespace ql
