#include "core/repair/gguf/gguf_repair.h"

#include <QRegularExpression>

#include <algorithm>
#include <cmath>

#include "core/analysis/weights/tensor_report.h"
#include "core/formats/gguf/write_gguf.h"
#include "core/graph/weight_file.h"
#include "core/repair/gguf/bit_allocation.h"
#include "core/stats/row_sums.h"
#include "core/tensor/ggml_encoding.h"
#include "core/tensor/stored_rows.h"

namespace ql {
namespace {

/// Shares add up only roughly, so a repair that is to keep the answers aims below their bound.
constexpr double kLossAfterRaising = 0.7;
/// A type that leaves more of a tensor's noise is no better, but for luck.
constexpr double kMostNoiseLeft = 0.9;
constexpr std::int64_t kValuesSampled = 32 << 10;

/// A tensor that can be rounded anew. Its first choice is to stay as it is.
struct Raisable {
  const StoredWeight* stored = nullptr;
  const StoredWeight* source = nullptr;
  std::vector<const GgmlType*> types;
  std::vector<StorageChoice> choices;
};

/// Relative to the signal, on some rows from all over the matrix.
double sampledNoise(const Tensor& reference, const Tensor& rounded) {
  const std::int64_t rows = reference.dim(0);
  const std::int64_t count = std::clamp<std::int64_t>(kValuesSampled / reference.dim(1), 1, rows);
  RowSums sums;
  for (std::int64_t index = 0; index < count; ++index) {
    const Tensor exact = rowsOf(reference, index * rows / count, 1);
    const Tensor actual = rowsOf(rounded, index * rows / count, 1);
    sums.add(sumsOfRow(exact.values<float>().data(), actual.values<float>().data(), nullptr, exact.size()));
  }
  return sums.noise / sums.signal;
}

/// A tensor's loss is taken to fall as its weights' noise does. One that is not finite is all noise.
void addChoices(Raisable& tensor, double share, bool broken, const GgufCopier& copier) {
  const Tensor& exact = tensor.source->values;
  const double noise = broken ? 1 : sampledNoise(exact, tensor.stored->values);
  tensor.types = {nullptr};
  tensor.choices = {{copier.padded(tensor.stored->bytes), broken ? 1 : share}};
  for (const GgmlType* type : writableGgmlTypes()) {
    if (exact.dim(1) % type->blockValues != 0 || type->bits < tensor.stored->grid->bits()) continue;
    const double left = sampledNoise(exact, roundedAs(*type, exact)) / noise;
    if (!(left < kMostNoiseLeft)) continue;
    tensor.types.push_back(type);
    tensor.choices.push_back({copier.padded(type->bytesOf(exact.size())), left * share});
  }
}

std::vector<Raisable> raisableTensorsOf(const Comparison& comparison, const GgufCopier& copier,
                                        Progress& progress) {
  // The output may read the tokens' table too, so one tensor can have two layers.
  std::map<std::string, double> shares;
  std::map<std::string, std::string> sourceNames;
  for (const LayerResult& layer : comparison.layers) {
    if (!layer.weights) continue;
    shares[layer.weights->names.quantized] += std::fmax(layer.weightShare, 0);
    sourceNames[layer.weights->names.quantized] = layer.weights->names.reference;
  }
  const std::vector<StoredWeight>& sources = comparison.models.reference->file->weightFile->weights;
  const std::vector<TensorResult>& results = comparison.tensors->tensors;
  std::vector<Raisable> tensors;
  progress.begin(tr("Trying other types"), std::ssize(shares));
  for (const StoredWeight& stored : comparison.models.quantized->file->weightFile->weights) {
    if (!shares.contains(stored.name)) continue;
    progress.advance();
    const auto source = std::ranges::find(sources, sourceNames.at(stored.name), &StoredWeight::name);
    const auto result = std::ranges::find(results, stored.name, &TensorResult::name);
    // The reference's weights lack the factors that a rescaled tensor's neighbours count on.
    if (source == sources.end() || result == results.end() || result->rescaled ||
        result->nonFinite.reference > 0 || !stored.grid || stored.shape.size() != 2 ||
        source->shape != stored.shape)
      continue;
    addChoices(tensors.emplace_back(Raisable{&stored, &*source}), shares.at(stored.name),
               result->nonFinite.quantized > 0, copier);
  }
  return tensors;
}

Tensor inOrderOfFile(const Raisable& tensor) {
  const Ints& rowsInFile = tensor.stored->rowsInFile;
  if (rowsInFile.empty()) return tensor.source->values;
  Ints order(rowsInFile.size());
  for (std::int64_t row = 0; row < std::ssize(order); ++row) order[rowsInFile[row]] = row;
  return withRowsInOrder(tensor.source->values, std::move(order));
}

/// Every tensor with scales is named: llama-quantize counts those that it is left to choose for, and would
/// choose otherwise for the rest of a recipe.
std::string tensorTypesOf(const WeightFile& file) {
  std::string lines;
  for (const StoredWeight& weight : file.weights) {
    if (!weight.grid) continue;
    lines += fmt::format("^{}$={}\n",
                         QRegularExpression::escape(QString::fromStdString(weight.name)).toStdString(),
                         QString::fromStdString(weight.type).toLower().toStdString());
  }
  return lines;
}

void requireRaisable(const Comparison& before, const Path& output) {
  const Model& quantized = *before.models.quantized->file;
  require(quantized.format == Format::Gguf && before.models.reference->file->weightFile,
          "{}: tensors are raised in a GGUF, from a reference that is a GGUF or a safetensors folder",
          quantized.path);
  for (const Side side : kSides) {
    const Model& model = *before.models[side]->file;
    for (const Path& input :
         model.format == Format::Gguf ? readGgufParts(model.path).paths : std::vector<Path>())
      require(!isSameFile(input, output), "{}: the repaired model must not take an input's place", output);
    if (!before.refusals[side].empty())
      fail("{}: a repair must run the model, but {}", model.path, before.refusals[side].front().reason);
  }
  require(before.shares.samples > 0, "{}: the tensors' shares of the loss could not be measured",
          quantized.path);
}

}  // namespace

Path tensorTypeFileFor(const Path& output) {
  return (output.ends_with(".gguf") ? output.substr(0, output.rfind('.')) : output) + ".tensor-types.txt";
}

GgufRepair repairGguf(const Comparison& before, const Samples& samples, const GgufRepairOptions& options,
                      Progress& progress) {
  const Progress::Scope scope(progress);
  requireRaisable(before, options.output);
  const Path& path = before.models.quantized->file->path;
  const GgufCopier copier(path);
  const bool bounded = options.maxBytes > 0;
  const std::int64_t room = (bounded ? options.maxBytes : INT64_MAX) - copier.fileBytes();
  require(room >= 0, "{}: it has {} bytes, which is past the bound of {} before anything is raised", path,
          copier.fileBytes(), options.maxBytes);

  const std::vector<Raisable> tensors = raisableTensorsOf(before, copier, progress);
  std::vector<std::vector<StorageChoice>> choices;
  choices.reserve(tensors.size());
  for (const Raisable& tensor : tensors) choices.push_back(tensor.choices);
  const bool kept = before.verdict.answers == Answers::Kept;
  const double enough = kept ? 0 : 1 - kLossAfterRaising / before.judgement.loss();
  const std::vector<std::size_t> chosen = allocateBytes(choices, room, bounded ? HUGE_VAL : enough);

  GgufRepair repair{.tensorTypeFile = tensorTypeFileFor(options.output)};
  std::map<std::string, GgufCopier::Replacement> replacements;
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (chosen[index] == 0) continue;
    const Raisable& tensor = tensors[index];
    const auto& [bytes, loss] = tensor.choices[chosen[index]];
    const GgmlType* type = tensor.types[chosen[index]];
    replacements[tensor.stored->name] = {type, inOrderOfFile(tensor)};
    repair.raised.push_back({tensor.stored->name, tensor.stored->type, std::string(type->name),
                             (tensor.choices[0].loss - loss) * before.judgement.tasks.front().figure("kl"),
                             bytes - tensor.choices[0].bytes});
  }
  std::ranges::stable_sort(repair.raised, std::greater(), &RaisedTensor::gain);
  if (repair.raised.empty())
    repair.whyNothing = kept && !bounded
                            ? tr("The answers are kept, so no tensor was raised. Give a size to fill.")
                            : tr("No tensor that could be raised fits the size and gains anything.");

  const auto writeAndMeasure = [&] {
    copier.write(options.output, replacements, progress);
    repair.after = compareModels({before.models.reference, openModel(options.output)}, samples,
                                 options.compare, progress);
  };
  writeAndMeasure();
  if (!replacements.empty() && !(repair.after->judgement.loss() < before.judgement.loss())) {
    replacements.clear();
    repair.raised.clear();
    repair.whyNothing =
        tr("More bits did not bring the model closer to the reference, so it was copied as it is.");
    writeAndMeasure();
  }
  writeFileAtomically(repair.tensorTypeFile,
                      tensorTypesOf(*repair.after->models.quantized->file->weightFile));
  return repair;
}

}  // namespace ql
