#include "core/analysis/weights/tensor_report.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/weights/metadata_differences.h"
#include "core/analysis/weights/tensor_remarks.h"
#include "core/analysis/weights/weight_error.h"
#include "core/formats/gguf/imatrix.h"
#include "core/formats/gguf/recipes.h"
#include "core/tensor/ggml_types.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

/// Factors that were only fitted to noise gain far less.
constexpr double kRescalingGainDb = 3;

/// llama-quantize leaves lists, routers and the like in F32, and takes F16 only where no block fits.
bool fellBackFrom(const GgufRecipe* recipe, const StoredWeight& weight) {
  return recipe != nullptr && weight.shape.size() >= 2 && (weight.grid || weight.type == "F16") &&
         weight.shape.back() % ggmlTypeNamed(recipe->usualType)->blockValues != 0;
}

class TensorReporter {
 public:
  TensorReporter(const Sided<const Model*>& models, const Path& imatrix)
      : models_(models), imatrix_(imatrix.empty() ? Imatrix() : readImatrix(imatrix)) {
    pairByKey();
    const auto fits = [&](const Entry& entry) {
      return entry.weights.quantized != nullptr && importanceFor(entry);
    };
    require(imatrix.empty() || std::ranges::any_of(entries_, fits),
            "{}: this imatrix fits none of the model's tensors", imatrix);
  }

  TensorReport run(int threads, Progress& progress) {
    const WeightFile& file = *models_.quantized->weightFile;
    TensorReport report{.architecture = file.architecture, .recipe = file.recipe};
    if (const GgufRecipe* named = recipeInName(fileNameOf(models_.quantized->path));
        named != nullptr && models_.quantized->format == Format::Gguf)
      report.recipe = named->name;
    const std::int64_t count = std::ssize(entries_);
    progress.begin(tr("Reading {} tensors", count), count);
    forEachInParallel(count, threadsFor(count, threads), progress, [&](int /*worker*/, std::int64_t index) {
      describe(entries_[index], recipeInName(report.recipe));
      progress.advance();
    });
    for (const auto& [key, index] : indexOfKey_) {
      if (key.ends_with(".attn_norm.weight")) undoRescaling(key.substr(0, key.find("attn_norm")));
    }
    for (Entry& entry : entries_) report.tensors.push_back(std::move(entry.result));
    if (models_.reference != nullptr) report.metadata = compareMetadata(models_);
    report.remarks = remarksOn(report, *models_.quantized, !imatrix_.empty());
    return report;
  }

 private:
  struct Entry {
    Sided<const StoredWeight*> weights;
    TensorResult result;
    std::optional<WeightError> error;
  };

  void pairByKey() {
    for (const Side side : {Side::Quantized, Side::Reference}) {
      if (models_[side] == nullptr) continue;
      for (const StoredWeight& weight : models_[side]->weightFile->weights) {
        const auto [place, isNew] =
            indexOfKey_.try_emplace(weight.key.empty() ? weight.name : weight.key, entries_.size());
        if (isNew) entries_.emplace_back();
        entries_[place->second].weights[side] = &weight;
      }
    }
    // A model whose output has no weights of its own takes those of its tokens.
    Entry* output = entryOf("output.weight");
    if (const Entry* table = entryOf("token_embd.weight"); output != nullptr && table != nullptr) {
      for (const Side side : kSides) {
        if (output->weights[side] == nullptr) output->weights[side] = table->weights[side];
      }
      if (output->weights.quantized == table->weights.quantized) output->weights = {};
    }
    // What is no part of the decoder, such as its eyes, is not missed in a file of another format.
    for (Entry& entry : entries_) {
      if (entry.weights.quantized == nullptr && entry.weights.reference != nullptr &&
          entry.weights.reference->key.empty())
        entry.weights = {};
    }
    std::erase_if(entries_, [](const Entry& entry) { return entry.weights == Sided<const StoredWeight*>(); });
    indexOfKey_.clear();
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (const StoredWeight* weight = entries_[index].weights.quantized) indexOfKey_[weight->key] = index;
    }
  }

  Entry* entryOf(const std::string& key) {
    return indexOfKey_.contains(key) ? &entries_[indexOfKey_.at(key)] : nullptr;
  }

  Tensor importanceFor(const Entry& entry) const {
    const StoredWeight& weight = *entry.weights.quantized;
    const auto found = imatrix_.find(weight.key);
    if (found == imatrix_.end() || weight.values.size() == 0) return {};
    const std::int64_t experts = weight.shape.size() == 3 ? weight.shape[0] : 1;
    const std::int64_t size = found->second.size();
    return size == weight.shape.back() || size == experts * weight.shape.back() ? found->second : Tensor();
  }

  std::string whyNotMeasured(const Sided<const StoredWeight*>& weights) const {
    if (weights.quantized == nullptr) return tr("The quantized model lacks it.");
    for (const StoredWeight* weight : {weights.quantized, weights.reference}) {
      if (weight != nullptr && !weight->decodable) return tr("The type {} cannot be decoded.", weight->type);
    }
    if (weights.reference == nullptr)
      return models_.reference == nullptr || weights.quantized->key.empty() ? ""
                                                                            : tr("The reference lacks it.");
    return weights.reference->shape == weights.quantized->shape
               ? ""
               : tr("The reference has it in the shape {}.", formatShape(weights.reference->shape));
  }

  void describe(Entry& entry, const GgufRecipe* recipe) const {
    const auto [reference, quantized] = entry.weights;
    const StoredWeight& main = quantized != nullptr ? *quantized : *reference;
    TensorResult& result = entry.result;
    result = {.name = main.name, .shape = main.shape, .whyNotMeasured = whyNotMeasured(entry.weights)};
    if (reference != nullptr) result.types.reference = reference->type;
    if (quantized == nullptr) return;
    result.types.quantized = quantized->type;
    result.bytes = quantized->bytes;
    result.fellBack = fellBackFrom(recipe, *quantized);
    if (reference != nullptr && result.whyNotMeasured.empty()) {
      entry.error = measureWeights(entry.weights, importanceFor(entry));
      result.nonFinite = entry.error->nonFinite;
      take(entry.error->plain, result);
    } else if (quantized->decodable) {
      result.nonFinite.quantized = countNonFinite(*quantized);
    }
  }

  static void take(const WeightError::Figures& figures, TensorResult& result) {
    result.sqnrDb = figures.sqnrDb;
    result.weightedSqnrDb = figures.weightedSqnrDb;
  }

  /// True if all of the readers come clearly closer once their columns are multiplied by `gains`.
  bool cancelsIn(const std::vector<Entry*>& readers, std::vector<double> gains) {
    for (double& gain : gains) gain = std::isnormal(gain) ? 1 / gain : 1;
    std::vector<WeightError> errors;
    for (const Entry* reader : readers) {
      if (reader == nullptr || !reader->error || reader->result.shape.back() != std::ssize(gains))
        return false;
      errors.push_back(measureWeights(reader->weights, importanceFor(*reader), gains));
      if (!(errors.back().rowsRescaled.sqnrDb > reader->error->rowsRescaled.sqnrDb + kRescalingGainDb))
        return false;
    }
    for (std::size_t index = 0; index < readers.size(); ++index) {
      readers[index]->error = std::move(errors[index]);
      readers[index]->result.rescaled = true;
      take(readers[index]->error->plain, readers[index]->result);
    }
    return true;
  }

  /// AWQ and SmoothQuant divide a norm, or the rows of a matrix, by what they multiply the next columns with.
  void undoRescaling(const std::string& block) {
    const auto of = [&](const char* stem) { return entryOf(block + stem + ".weight"); };
    for (const auto& [norm, readers] :
         {std::pair(of("attn_norm"), std::vector{of("attn_q"), of("attn_k"), of("attn_v")}),
          std::pair(of("ffn_norm"), std::vector{of("ffn_gate"), of("ffn_up")})}) {
      constexpr double kSameNormDb = 45;
      if (norm == nullptr || !norm->error || norm->result.shape.size() != 1 ||
          norm->result.sqnrDb > kSameNormDb)
        continue;
      std::vector<double> gains = norm->weights.quantized->values.toDoubles();
      std::ranges::transform(gains, norm->weights.reference->values.toDoubles(), gains.begin(),
                             std::divides());
      norm->result.rescaled = cancelsIn(readers, std::move(gains));
      if (norm->result.rescaled) norm->result.sqnrDb = kUndefined;
    }
    for (const auto& [source, reader] :
         {std::pair(of("attn_v"), of("attn_output")), std::pair(of("ffn_up"), of("ffn_down"))}) {
      if (source == nullptr || !source->error) continue;
      const WeightError& error = *source->error;
      if (error.rowsRescaled.sqnrDb > error.plain.sqnrDb + kRescalingGainDb &&
          cancelsIn({reader}, error.rowFactors)) {
        source->result.rescaled = true;
        take(error.rowsRescaled, source->result);
      }
    }
  }

  Sided<const Model*> models_;
  Imatrix imatrix_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> indexOfKey_;
};

}  // namespace

TensorReportPtr reportTensors(const Sided<ModelPtr>& models, const Path& imatrix, int threads,
                              Progress& progress) {
  Sided<const Model*> files;
  for (const Side side : kSides) {
    if (models[side] && models[side]->file->weightFile) files[side] = models[side]->file.get();
  }
  require(imatrix.empty() || (files.reference != nullptr && files.quantized != nullptr),
          "{}: an imatrix weighs the difference of two GGUF files or safetensors folders", imatrix);
  if (files.quantized == nullptr) return nullptr;
  return std::make_shared<const TensorReport>(TensorReporter(files, imatrix).run(threads, progress));
}

}  // namespace ql
