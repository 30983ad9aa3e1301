#include "core/repair/gguf/gguf_outcome.h"

#include <QTemporaryDir>

#include <cmath>

#include "core/base/memory.h"
#include "core/base/open_file.h"
#include "core/repair/gguf/gguf_repair.h"
#include "core/repair/outcome_text.h"

namespace ql::repair {
namespace {

std::shared_ptr<const Comparison> withQuantizedCalled(const Path& path, Comparison comparison) {
  OpenModel model = *comparison.models.quantized;
  Model file = *model.file;
  file.path = path;
  model.file = std::make_shared<const Model>(std::move(file));
  comparison.models.quantized = std::make_shared<const OpenModel>(std::move(model));
  return std::make_shared<const Comparison>(std::move(comparison));
}

}  // namespace

Outcome outcomeForGguf(std::shared_ptr<const Comparison> before, const Samples& samples,
                       const Options& options, Progress& progress) {
  const QTemporaryDir folder;
  require(folder.isValid(), "no temporary folder can be made: {}", folder.errorString().toStdString());
  const Path scratch = folder.path().toStdString() + '/' + fileNameOf(options.output);
  const GgufRepair repair = repairGguf(*before, samples, {scratch, options.mostBytes, options.run}, progress);

  Outcome outcome{.before = std::move(before)};
  outcome.after = repair.raised.empty() ? outcome.before : withQuantizedCalled(options.output, *repair.after);
  // An open file outlives its folder.
  outcome.encode = [file = std::make_shared<const OpenFile>(scratch),
                    types = std::string(readFile(repair.tensorTypeFile).text())](const Path& path) {
    requireMemory(file->size());
    ModelFiles files{{tensorTypeFileFor(path), types}, {path, ""}};
    files.back().second.resize(file->size());
    file->read(0, file->size(), files.back().second.data());
    return files;
  };
  const double kl = outcome.after->judgement.tasks.front().figure("kl");
  for (const RaisedTensor& tensor : repair.raised) {
    outcome.fixes.push_back({.fix = {FixKind::WiderWeights, {tensor.name}},
                             .gainDb = 10 * std::log10(1 + tensor.gain / kl),
                             .extraBytes = tensor.extraBytes,
                             .types = {tensor.from, tensor.to}});
  }
  if (outcome.fixes.empty()) {
    outcome.notes = {repair.whyNothing};
  } else {
    outcome.notes = {
        tr("The tensors were chosen on this text, and each one's gain is estimated from its share."),
        tr("For llama-quantize's --tensor-type-file, their types are listed beside the model, in {}.",
           fileNameOf(tensorTypeFileFor(options.output)))};
  }
  outcome.headline = headlineOf(outcome, true);
  return outcome;
}

}  // namespace ql::repair
