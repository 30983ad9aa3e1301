#include "core/analysis/weights/tensor_remarks.h"

#include <algorithm>
#include <cmath>

#include "core/base/units.h"
#include "core/formats/gguf/recipes.h"
#include "core/graph/weight_file.h"
#include "core/tensor/ggml_types.h"

namespace ql {
namespace {

using Chosen = std::vector<const TensorResult*>;

Chosen tensorsThat(const TensorReport& report, const std::function<bool(const TensorResult&)>& test) {
  Chosen chosen;
  for (const TensorResult& tensor : report.tensors) {
    if (test(tensor)) chosen.push_back(&tensor);
  }
  return chosen;
}

std::string fewOf(std::vector<std::string> names) {
  constexpr std::size_t kNamed = 3;
  const std::size_t count = names.size();
  names.resize(std::min(count, kNamed));
  return count <= kNamed ? join(names, ", ") : tr("{} and {} more", join(names, ", "), count - kNamed);
}

std::string namesOfTensors(const Chosen& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorResult* tensor : tensors) names.push_back(tensor->name);
  return fewOf(std::move(names));
}

/// "180 × Q4_0, 30 × Q3_K".
std::string typesOfTensors(const Chosen& tensors) {
  std::map<std::string, std::int64_t> counts;
  for (const TensorResult* tensor : tensors) ++counts[tensor->types.quantized];
  std::vector<std::pair<std::string, std::int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  parts.reserve(sorted.size());
  for (const auto& [type, count] : sorted) parts.push_back(fmt::format("{} × {}", count, type));
  return join(parts, ", ");
}

bool isMatrix(const TensorResult& tensor) {
  return !tensor.types.quantized.empty() && tensor.shape.size() >= 2;
}

std::string summaryOfTensors(const TensorReport& report) {
  double values = 0;
  double bits = 0;
  for (const TensorResult& tensor : report.tensors) {
    values += tensor.bytes > 0 ? static_cast<double>(elementCount(tensor.shape)) : 0;
    bits += 8 * static_cast<double>(tensor.bytes);
  }
  return tr("This {} model takes {:.2f} bits for each weight. Its matrices are {}.", report.architecture,
            bits / std::max(values, 1.0), typesOfTensors(tensorsThat(report, isMatrix)));
}

std::optional<Finding> nonFiniteWeights(const TensorReport& report, Side side) {
  const Chosen broken =
      tensorsThat(report, [&](const TensorResult& tensor) { return tensor.nonFinite[side] > 0; });
  if (broken.empty()) return std::nullopt;
  std::int64_t blocks = 0;
  for (const TensorResult* tensor : broken) blocks += tensor->nonFinite[side];
  const bool ofReference = side == Side::Reference;
  return Finding{
      .kind = FindingKind::NonFinite,
      .severity = Severity::Error,
      .reference = broken[0]->name,
      .title = ofReference
                   ? tr("The reference's weights hold NaN or infinity, in {}.", namesOfTensors(broken))
                   : tr("Weights or their scales are NaN or infinite, in {}.", namesOfTensors(broken)),
      .evidence = tr("Blocks or values that are not finite: {}.", formatCount(blocks)),
      .advice = ofReference
                    ? tr("Convert it again as bfloat16 or float32: float16 overflows above 65,504.")
                    : tr("Check the file against its published hash. If it is whole, quantize again, with "
                         "another imatrix or with a wider type for these tensors.")};
}

std::optional<Finding> otherSettings(const TensorReport& report) {
  std::vector<std::string> keys;
  std::vector<std::string> changes;
  for (const auto& [key, values, matters] : report.metadata) {
    if (!matters) continue;
    keys.push_back(key);
    changes.push_back(tr("{} is {} in the reference, and {} here.", key, values.reference.value_or("–"),
                         values.quantized.value_or("–")));
  }
  if (keys.empty()) return std::nullopt;
  return Finding{
      .kind = FindingKind::GraphDiffers,
      .severity = Severity::Warning,
      .title = tr("The two files have different settings: {}.", fewOf(keys)),
      .evidence = join(changes, " "),
      .advice = tr(
          "Quantizing changes none of these. Convert both from the same revision, with the same converter.")};
}

}  // namespace

std::vector<TensorReport::Remark> remarksOn(const TensorReport& report, const Model& model,
                                            bool withImatrix) {
  using enum Severity;
  std::vector<TensorReport::Remark> remarks{{Note, summaryOfTensors(report)}};
  const auto about = [&](const auto& test, Severity severity, const auto& sentence) {
    if (const Chosen chosen = tensorsThat(report, test); !chosen.empty())
      remarks.push_back({severity, sentence(chosen)});
  };
  const GgufRecipe* named = recipeInName(report.recipe);
  if (const GgufRecipe* stated = recipeInName(model.weightFile->recipe);
      named != nullptr && stated != nullptr && named->fileType != stated->fileType)
    remarks.push_back(
        {Warning, tr("The file's name says {}, but it was written as {}.", named->name, stated->name)});
  about(std::mem_fn(&TensorResult::fellBack), Warning, [&](const Chosen& chosen) {
    return tr(
        "{} of its {} matrices fell back from the recipe {}, as their rows are no multiple of {} values. "
        "They are {}.",
        chosen.size(), tensorsThat(report, isMatrix).size(), report.recipe,
        ggmlTypeNamed(named->usualType)->blockValues, typesOfTensors(chosen));
  });
  for (const Finding& finding : findingsOf(report)) remarks.push_back({finding.severity, finding.title});
  std::map<std::string, Chosen> unmeasured;
  for (const TensorResult& tensor : report.tensors) {
    if (!tensor.whyNotMeasured.empty()) unmeasured[tensor.whyNotMeasured].push_back(&tensor);
  }
  for (const auto& [why, chosen] : unmeasured)
    remarks.push_back({Warning, tr("Not measured: {}. {}", namesOfTensors(chosen), why)});
  about(std::mem_fn(&TensorResult::rescaled), Note, [](const Chosen& chosen) {
    return tr(
        "{} tensors have a factor for each channel that cancels between them, as AWQ and SmoothQuant leave. "
        "It was divided out.",
        chosen.size());
  });
  about(
      [&](const TensorResult& tensor) {
        return withImatrix && isMatrix(tensor) && std::isfinite(tensor.sqnrDb) &&
               std::isnan(tensor.weightedSqnrDb);
      },
      Note,
      [](const Chosen& chosen) { return tr("The imatrix has nothing for {}.", namesOfTensors(chosen)); });
  return remarks;
}

std::vector<Finding> findingsOf(const TensorReport& report) {
  std::vector<Finding> findings;
  for (const auto& finding : {nonFiniteWeights(report, Side::Reference),
                              nonFiniteWeights(report, Side::Quantized), otherSettings(report)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

}  // namespace ql
