// The script that has ONNX Runtime's quantizer follow a plan.

#include <algorithm>

#include "core/analysis/fixes/toolchain.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/report/report.h"
#include "core/request/saved/saved_file.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

std::string quantTypeOf(const Quantizer* quantizer) {
  const Grid grid = quantizer == nullptr ? Grid() : quantizer->quantization.grid;
  return fmt::format("Q{}Int{}", grid.lowest < 0 ? "" : "U", infoOf(grid.codeType).bits);
}

/// The options that made the quantized model, as far as it shows them.
void addOptionsOf(const Sided<ModelPtr>& models, Json& settings) {
  const OpenModel& model = *models.quantized;
  Sided<std::map<std::string, std::int64_t>> operators{countOperators(models.reference->graph()),
                                                       countOperators(model.graph())};
  std::vector<const Quantizer*> weights;
  std::vector<const Quantizer*> activations;
  for (const Quantizer& quantizer : model.quantizers) {
    if (isFloat(quantizer.quantization.grid.codeType) || quantizer.subject == Quantized::Bias) continue;
    (quantizer.subject == Quantized::Weight ? weights : activations).push_back(&quantizer);
  }
  // Other constants are rounded like activations, so the largest scale list, or else the first product,
  // tells.
  const auto ofProducts = std::ranges::max_element(weights, {}, [&](const Quantizer* quantizer) {
    const std::string op = quantizer->readers.empty() ? "" : model.graph().nodes[quantizer->readers[0]].op;
    const bool isProduct = std::ranges::any_of(std::array{"Conv", "MatMul", "Gemm"}, [&](const char* word) {
      return op.find(word) != std::string::npos;
    });
    return std::pair(isProduct, quantizer->quantization.scale.size());
  });
  require(model.file->format == Format::Onnx && models.reference->file->format == Format::Onnx &&
              ofProducts != weights.end(),
          "a script can be written only for an ONNX pair whose weights are integers");
  const Quantizer& usual = **ofProducts;
  settings["format"] =
      hasIntegerOperators(model) || operators.quantized.contains("MatMulNBits") ? "QOperator" : "QDQ";
  settings["dynamic"] = std::ranges::any_of(activations, &Quantizer::dynamic);
  settings["fold"] = operators.quantized["BatchNormalization"] < operators.reference["BatchNormalization"];
  settings["activation_type"] = quantTypeOf(activations.empty() ? nullptr : activations.front());
  settings["symmetric_activations"] = std::ranges::all_of(activations, &Quantizer::symmetric);
  settings["weight_type"] = quantTypeOf(&usual);
  settings["weight_bits"] = usual.quantization.grid.bits();
  settings["symmetric_weights"] = usual.symmetric();
  settings["per_channel"] = !usual.quantization.perTensor();
  settings["block_size"] = usual.quantization.grid.blockSize;
}

}  // namespace

std::string quantizerScript(const Results& results) {
  Json settings = overridesOf(*results.sensitivity->plan);
  addOptionsOf(results.comparison->models, settings);
  settings["model"] = absolutePathOf(results.request.models.reference);
  settings["inputs"] =
      results.request.inputs.path.empty() ? "inputs.npz" : absolutePathOf(results.request.inputs.path);
  settings["samples"] = results.comparison->samples.size();
  // In ASCII, a string of JSON is one of Python too. So no name from a file can become code.
  const std::string literal = Json(settings.dump(-1, ' ', true, Json::error_handler_t::replace)).dump();
  std::string script(readFile(":/advice/quantize_again.py").text());
  constexpr std::string_view kPlace = "\"@SETTINGS@\"";
  return script.replace(script.find(kPlace), kPlace.size(), literal);
}

}  // namespace ql
