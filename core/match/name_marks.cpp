#include "core/match/name_marks.h"

#include <algorithm>
#include <array>
#include <span>

#include "core/base/text.h"

namespace ql {
namespace {

constexpr std::size_t kMostMarks = 16;
constexpr const char* kTfLite = "TensorFlow Lite converter";
constexpr const char* kTf2Onnx = "tf2onnx";
constexpr const char* kOrtQuantizer = "ONNX Runtime quantizer";
constexpr const char* kOrtOptimizer = "ONNX Runtime optimizer";
constexpr const char* kTorchScript = "PyTorch (TorchScript exporter)";
constexpr const char* kTorchExport = "PyTorch (torch.export)";
constexpr const char* kVitis = "Vitis AI";
constexpr const char* kContrib = "tf.contrib.quantize";
constexpr const char* kAidge = "Aidge";

/// Marks that could also be somebody's own words need more evidence than their spelling.
enum class When : std::uint8_t { Always, BesideZeroPoint, OnIntegerOperator, AfterMark };

struct Pattern {
  std::string_view text;  ///< A closing '#' stands for a number.
  const char* tool;
  std::string_view tag;
  const char* meaning;
  When when = When::Always;
};

// Where one suffix ends another, the longer comes first.
const std::vector<Pattern> kOnnxSuffixes{
    {"_prequant", kTf2Onnx, "",
     trLater("The float result before it is quantized, and before any activation that the name mentions.")},
    {"_quantize", kTf2Onnx, "Q", trLater("Quantizes the tensor of this name.")},
    {"_dequant", kTf2Onnx, "DQ", trLater("Turns the codes of this name back into real values.")},
    {"__#", kTf2Onnx, "",
     trLater("Added during conversion. The number is a global counter, and differs between conversions.")},
    {":#", kTf2Onnx, "", trLater("The number of the node's output, as TensorFlow writes it.")},
    {"_QuantizeLinear_Output", kOrtQuantizer, "Q", trLater("The codes of the tensor of this name.")},
    {"_QuantizeLinear_Input", kOrtQuantizer, "before Q",
     trLater("The value before rounding; the rounded one keeps the plain name.")},
    {"_DequantizeLinear_Output", kOrtQuantizer, "DQ", trLater("The tensor of this name, after rounding.")},
    {"_QuantizeLinear", kOrtQuantizer, "Q", trLater("Quantizes the tensor of this name.")},
    {"_DequantizeLinear", kOrtQuantizer, "DQ",
     trLater("Turns the codes of this name back into real values.")},
    {"_output_quantized_cast_output", kOrtQuantizer, "cast", trLater("The integer sums, cast to float.")},
    {"_output_quantized_cast", kOrtQuantizer, "cast", trLater("Casts the integer sums to float.")},
    {"_output_quantized", kOrtQuantizer, "sums",
     trLater("The integer sums of a dynamically quantized layer.")},
    {"_quant_scales_mul", kOrtQuantizer, "scales",
     trLater("Multiplies the input's scale by the weights' scale.")},
    {"_quant_output_scale_mul", kOrtQuantizer, "rescale",
     trLater("Scales the integer sums back to real values.")},
    {"_quantized", kOrtQuantizer, "codes", trLater("The codes of the tensor of this name.")},
    {"_zero_point", kOrtQuantizer, "zero point", trLater("The zero point of the tensor of this name.")},
    {"_scale", kOrtQuantizer, "scale", trLater("The scale of the tensor of this name."),
     When::BesideZeroPoint},
    {"_quant", kOrtQuantizer, "", trLater("The integer operator that replaced the node of this name."),
     When::OnIntegerOperator},
    {"_DQ_Q#", kOrtQuantizer, "DQ", trLater("Weights that were quantized in blocks, to this many bits.")},
    {"_DQ_Q4_output", kOrtQuantizer, "DQ", trLater("Block-quantized weights, as real values again.")},
    {"_DQ_scales", kOrtQuantizer, "scale", trLater("The scales of block-quantized weights.")},
    {"_matmul_Q#", kOrtQuantizer, "", trLater("Its weights were quantized in blocks, to this many bits.")},
    {"_Q#", kOrtQuantizer, "", trLater("Its weights were quantized in blocks, to this many bits."),
     When::OnIntegerOperator},
    {"_token_#", kOrtOptimizer, "", trLater("A counter that keeps a generated name unique.")},
    {"/duplicated", kOrtOptimizer, "",
     trLater("A copy, so that each reader has a DequantizeLinear of its own.")},
    {"_output_#", kTorchScript, "", trLater("An output of the node of this name.")},
    {"_CastIn", kAidge, "cast in", trLater("The opening cast of an expanded quantizer.")},
    {"_MulQuant", kAidge, "scale", trLater("The multiplication by 1/scale of an expanded quantizer.")},
    {"_RoundQuant", kAidge, "round", trLater("The rounding of an expanded quantizer.")},
    {"_AddQuant", kAidge, "zero point", trLater("Adds the zero point, in an expanded quantizer.")},
    {"_ClipQuant", kAidge, "clip", trLater("The saturation of an expanded quantizer.")},
    {"_CastOut", kAidge, "cast out", trLater("The closing cast of an expanded quantizer.")},
    {"_SubDeQuant", kAidge, "zero point", trLater("Subtracts the zero point, in an expanded dequantizer.")},
    {"_MulDeQuant", kAidge, "scale", trLater("The multiplication by the scale of an expanded dequantizer.")},
    {"_#", "ONNX Runtime, Aidge", "", trLater("A counter that tells copies or clashing names apart."),
     When::AfterMark},
};

const std::vector<Pattern> kTensorFlowSuffixes{
    {"/wquant", kVitis, "wquant", trLater("The FixNeuron that rounds these weights or this bias.")},
    {"/aquant", kVitis, "aquant", trLater("The FixNeuron that rounds the result of the node of this name.")},
    {"/FakeQuantWithMinMaxVars", kContrib, "", trLater("Rounds to the range that was learned in training.")},
    {"/read", "TensorFlow", "read", trLater("Reads the variable of this name.")},
};

const std::vector<Pattern> kPrefixes{
    {"ConvBnFusion_W_", kOrtOptimizer, "folded", trLater("These weights, with the batch norm folded in.")},
    {"ConvBnFusion_BN_B_", kOrtOptimizer, "folded",
     trLater("The bias that is left of this batch norm, which was folded into the convolution.")},
    {"data_#", kAidge, "", trLater("Put in front of a name that starts with a digit.")},
};

/// These are explained, but stay in the name.
const std::vector<Pattern> kTensorFlowWords{
    {"/weights_quant", kContrib, "", trLater("Belongs to the quantizer of this layer's weights.")},
    {"/act_quant", kContrib, "", trLater("Belongs to the quantizer of this layer's result.")},
    {"/mul_fold", kContrib, "", trLater("The weights, with the batch norm folded in.")},
    {"/add_fold", kContrib, "",
     trLater("Adds the folded bias. It stands for the float batch norm's result.")},
    {"_Fold", kContrib, "", trLater("Part of the copy of this layer that has the batch norm folded in.")},
    {"/quantize/", "PocketFlow", "", trLater("One of the plain operators that together make a quantizer.")},
};

/// Whole names, up to their number.
const std::vector<Pattern> kGeneratedNames{
    {"val_", kTorchExport, "", trLater("A generated name. The number is no basis for pairing.")},
    {"tfl.pseudo_qconst", kTfLite, "", trLater("A quantized constant that has lost its name.")},
    {"tfl.pseudo_const", kTfLite, "", trLater("A constant that has lost its name.")},
    {"arith.constant", kTfLite, "", trLater("A constant that has lost its name.")},
    {"std.constant", kTfLite, "", trLater("A constant that has lost its name.")},
};

/// How much of the end of `name` the pattern covers; 0 when it does not fit.
std::size_t suffixLength(std::string_view name, std::string_view pattern) {
  std::string_view rest = name;
  if (pattern.ends_with('#')) {
    pattern.remove_suffix(1);
    rest = withoutNumber(name);
    if (rest.size() == name.size()) return 0;
  }
  return rest.size() > pattern.size() && rest.ends_with(pattern) ? name.size() - rest.size() + pattern.size()
                                                                 : 0;
}

bool holds(When when, std::string_view stem, std::string_view op, const Graph& graph) {
  switch (when) {
    case When::Always:
      return true;
    case When::BesideZeroPoint:
      return graph.findValue(std::string(stem) + "_zero_point") != kNone;
    case When::OnIntegerOperator:
      return op.starts_with('Q') || op.ends_with("Integer") || op.ends_with("NBits");
    case When::AfterMark:
      constexpr std::array kEnds{"izeLinear", "izeLinear_Output", "_prequant",
                                 "_dequant",  "_quantize",        "Quant"};
      return std::ranges::any_of(kEnds, [&](const char* end) { return stem.ends_with(end); });
  }
  return false;
}

void addMark(SplitName& name, std::string_view text, const Pattern& pattern) {
  name.marks.insert(name.marks.begin(), {std::string(text), pattern.tool, pattern.meaning});
  if (name.tag.empty()) name.tag = pattern.tag;
}

void splitPrefix(std::string_view& stem, SplitName& name) {
  for (const Pattern& pattern : kPrefixes) {
    const bool beforeDigit = pattern.text.ends_with('#');
    const std::string_view text = pattern.text.substr(0, pattern.text.size() - (beforeDigit ? 1 : 0));
    if (!stem.starts_with(text) || stem.size() == text.size()) continue;
    // "data_0" is a common name for an input, so it keeps its prefix.
    if (beforeDigit && (withoutNumber(stem) != text || stem.size() < text.size() + 2)) continue;
    addMark(name, text, pattern);
    stem.remove_prefix(text.size());
  }
}

std::span<const Pattern> suffixesOf(NameMarks marks) {
  switch (marks) {
    case NameMarks::OfOnnxTools:
      return kOnnxSuffixes;
    case NameMarks::OfTensorFlowTools:
      return kTensorFlowSuffixes;
    case NameMarks::Unknown:
      break;
  }
  return {};
}

void explainStem(SplitName& name, Format format) {
  const std::string_view stem = name.stem;
  const std::string_view bare = withoutNumber(stem);
  const auto explain = [&](std::string_view text, const char* tool, const char* meaning) {
    addMark(name, text, {.tool = tool, .meaning = meaning});
  };
  name.generated = bare.empty();
  for (const Pattern& pattern : kGeneratedNames) {
    if (bare != pattern.text) continue;
    addMark(name, stem, pattern);
    name.generated = true;
  }
  if (stem.starts_with("onnx::")) {
    explain(stem, kTorchScript,
            trLater("A generated name. Folding a batch norm or a constant leaves no trace of the old one."));
    name.generated = true;
  }
  if (format == Format::Onnx && stem.starts_with("node_")) {
    explain("node_", kTorchExport, trLater("A generated name. The node's metadata tells its module."));
  }
  if (stem.find(';') != std::string_view::npos) {
    if (stem.find('/') == std::string_view::npos)
      explain("_", kAidge, trLater("Each '/', '.' and ':' of the original name became '_'."));
    explain(";", kTfLite,
            trLater("Joins the names of all operators and constants that one rewrite touched."));
  }
  if (format != Format::TensorFlow) return;
  for (const Pattern& pattern : kTensorFlowWords) {
    if (stem.find(pattern.text) != std::string_view::npos) addMark(name, pattern.text, pattern);
  }
}

}  // namespace

std::string_view withoutNumber(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

NameSplitter::NameSplitter(const Model& model) : model_(model) {
  for (const Value& value : model.graph->values) {
    if (model.format == Format::TfLite || value.name.find(';') != std::string::npos)
      stems_.insert(splitMarks(value.name, {}).stem);
  }
}

SplitName NameSplitter::splitMarks(std::string_view name, std::string_view op) const {
  SplitName result;
  const NameMarks marks = infoOf(model_.format).nameMarks;
  for (bool found = true; found && result.marks.size() < kMostMarks;) {
    found = false;
    for (const Pattern& pattern : suffixesOf(marks)) {
      const std::size_t length = suffixLength(name, pattern.text);
      const std::string_view stem = name.substr(0, name.size() - length);
      if (length == 0 || !holds(pattern.when, stem, op, *model_.graph)) continue;
      addMark(result, name.substr(stem.size()), pattern);
      result.inserted = result.inserted || pattern.text == "__#";
      name = stem;
      found = true;
      break;
    }
  }
  if (marks == NameMarks::OfOnnxTools) splitPrefix(name, result);
  result.stem = name;
  return result;
}

void NameSplitter::splitClashNumber(SplitName& name) const {
  const bool fused = name.stem.find(';') != std::string::npos;
  if (!fused && (model_.format != Format::TfLite || name.stem.ends_with("Relu6"))) return;
  const std::string_view bare = withoutNumber(name.stem);
  if (!fused && (bare.ends_with('_') || bare.find('/') == std::string_view::npos)) return;  // "add_10", "t10"
  constexpr std::size_t kMostDigits = 3;
  for (std::size_t digits = 1; digits <= std::min(kMostDigits, name.stem.size() - bare.size()); ++digits) {
    const std::size_t end = name.stem.size() - digits;
    if (name.stem[end] == '0' || !stems_.contains(name.stem.substr(0, end))) continue;
    addMark(name, name.stem.substr(end),
            {.tool = kTfLite,
             .meaning = trLater("Added without a separator, as another tensor had this name already.")});
    name.stem.resize(end);
    return;
  }
}

SplitName NameSplitter::split(std::string_view name, std::string_view op) const {
  SplitName result = splitMarks(name, op);
  splitClashNumber(result);
  explainStem(result, model_.format);
  // tf2onnx numbers bare words, such as "Relu" and "scale", for what it makes from nothing.
  if (result.inserted && result.stem.find_first_of("/;") == std::string::npos) result.generated = true;
  return result;
}

}  // namespace ql
