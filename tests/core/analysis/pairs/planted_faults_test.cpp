// Plants each kind of fault in random networks, and holds the diagnosis against what was planted.
// QUANTLENS_SEEDS sets how many networks of each architecture are tried for each row of the tables, and
// QUANTLENS_FIRST_SEED where they start.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/base/text.h"
#include "tests/support/fault_scene.h"

namespace ql::test {
namespace {

/// A fault counts as harmful when the output is this much worse than without it.
constexpr double kHarmDb = 6;

int settingOr(const char* name, int fallback) {
  const char* given = std::getenv(name);
  return given == nullptr ? fallback : std::stoi(given);
}

Tensors outputsOf(const ModelPtr& model, const Tensors& inputs) {
  const std::string& name = model->graph().values[model->graph().outputs.back()].name;
  return runOn(*model, inputs, {name}).at(name);
}

std::shared_ptr<const Comparison> compareIn(const FaultScene& scene, const ModelPtr& quantized) {
  Progress progress;
  return compareModels({scene.openReference(), quantized}, SamplesInMemory(scene.fed()), {.threads = 1},
                       progress);
}

/// Lost answers always have an error, and degraded ones at least a warning. Only kept ones are sound.
void expectVerdictIsTold(const Comparison& comparison, const std::string& name) {
  const Severity worst = comparison.findings.empty() ? Severity::Note : comparison.findings[0].severity;
  const Answers answers = comparison.verdict.answers;
  EXPECT_TRUE(answers != Answers::Lost || worst == Severity::Error) << name;
  EXPECT_TRUE(answers != Answers::Degraded || worst != Severity::Note) << name;
  EXPECT_TRUE(answers == Answers::Kept || comparison.verdict.tone != Verdict::Tone::Sound) << name;
  EXPECT_TRUE(comparison.failures.empty()) << name << ": " << join(comparison.failures, " ");
}

/// On the whole output or on its second half, where the scores that follow boxes are.
bool harms(const FaultScene& scene) {
  std::array outputs{outputsOf(scene.openReference(), scene.fed()), outputsOf(scene.sound, scene.fed()),
                     outputsOf(scene.spoiled, scene.fed())};
  const auto isWorse = [&] {
    const double spoiled = plainSqnrDb(outputs[0], outputs[2]);
    return std::isnan(spoiled) || spoiled < plainSqnrDb(outputs[0], outputs[1]) - kHarmDb;
  };
  if (isWorse()) return true;
  if (scene.reference.operations.back().op != "Concat") return false;
  for (Tensors& tensors : outputs) {
    for (Tensor& tensor : tensors) tensor = tensor.reshaped({2, tensor.size() / 2}).row(1);
  }
  return isWorse();
}

std::string listFindings(const Comparison& comparison) {
  std::string text =
      "; output " + comparison.outputs[0].error.text() + ", " + nameOf(comparison.verdict.answers);
  for (const Finding& finding : comparison.findings) {
    if (std::string(nameOf(finding.kind)) == "runtime-risk") continue;
    text += fmt::format("\n  {} {} at {}: {} {}", nameOf(finding.severity), nameOf(finding.kind),
                        finding.reference, finding.evidence, finding.proof ? finding.proof->sentence : "");
  }
  return text;
}

void forEachScene(int row, Format format, const std::function<void(FaultScene&, const std::string&)>& work) {
  const int first = settingOr("QUANTLENS_FIRST_SEED", 0);
  for (int seed = first; seed < first + settingOr("QUANTLENS_SEEDS", 2); ++seed) {
    for (const Architecture architecture : kArchitectures) {
      if (format == Format::TfLite && std::ranges::count(kTfLiteArchitectures, architecture) == 0) continue;
      FaultScene scene(architecture, seed, row, format);
      work(scene, fmt::format("{}, seed {}", nameOf(architecture), seed));
    }
  }
}

/// Ordinary rounding is told too, where it costs answers. It blames nothing.
std::int64_t countBlames(const Comparison& comparison) {
  return std::ranges::count_if(comparison.findings, [](const Finding& finding) {
    return finding.severity == Severity::Error && finding.kind != FindingKind::Spread;
  });
}

TEST(PlantedFaults, AreNamedFirst) {
  struct Fault {
    const char* kind;
    const char* how;
    void (FaultScene::*plant)();
    Format format = Format::Onnx;
    /// It is a fault only where it costs answers, and an error only where it loses them.
    bool byItsHarm = false;
    const char* alsoRight = "";
  };
  const std::vector<Fault> faults{
      {"clipping", "activations", &FaultScene::narrowRange},
      {"clipping", "weights", &FaultScene::narrowWeightRange},
      {"wide-range", "activations", &FaultScene::widenRange},
      {"wide-range", "weights", &FaultScene::widenWeightRange},
      {"channel-imbalance", "a huge dead channel", &FaultScene::inflateChannel},
      {"mixed-ranges", "in the output", &FaultScene::joinBoxesAndScores},
      {"mixed-ranges", "midway", &FaultScene::joinUnequalPartsMidway},
      {"bias-scale", "misstated", &FaultScene::misstateBiasScale},
      {"bias-scale", "overflowing", &FaultScene::overflowBias},
      {"wrong-axis", "square weights", &FaultScene::turnAxis},
      {"weights-differ", "some layers", &FaultScene::retrain},
      {"input-range", "other calibration", &FaultScene::calibrateOnOtherInputs},
      {"non-finite", "float16", &FaultScene::overflowFloat16},
      {"activation-lost", "Relu or Clip", &FaultScene::loseActivation},
      {"unexplained", "a changed attribute", &FaultScene::changeAttribute},
      {"uncalibrated", "default ranges", &FaultScene::skipCalibration},
      {"huge-constant", "a mask", &FaultScene::maskWithHugeConstant},
      {"graph-differs", "swapped operands", &FaultScene::swapOperands},
      {"graph-differs", "another activation", &FaultScene::replaceActivation},
      {.kind = "amplified", .how = "an angle", .plant = &FaultScene::roundAnAngle, .byItsHarm = true},
      // Where the last axis holds the channels, one of them is a part of its own.
      {.kind = "outliers",
       .how = "one position",
       .plant = &FaultScene::addOutliers,
       .byItsHarm = true,
       .alsoRight = "mixed-ranges"},
      {"clipping", "TFLite activations", &FaultScene::narrowRange, Format::TfLite},
      {"clipping", "TFLite weights", &FaultScene::narrowWeightRange, Format::TfLite},
      {"wide-range", "TFLite activations", &FaultScene::widenRange, Format::TfLite},
      {"wide-range", "TFLite weights", &FaultScene::widenWeightRange, Format::TfLite},
      {"channel-imbalance", "TFLite", &FaultScene::inflateChannel, Format::TfLite},
      {"weights-differ", "TFLite", &FaultScene::retrain, Format::TfLite},
      {"input-range", "TFLite", &FaultScene::calibrateOnOtherInputs, Format::TfLite},
      {"activation-lost", "TFLite", &FaultScene::loseActivation, Format::TfLite},
      {"uncalibrated", "TFLite", &FaultScene::skipCalibration, Format::TfLite},
  };
  std::string table =
      fmt::format("{:40} {:>8} {:>8} {:>12}\n", "fault", "harmless", "harmful", "named first");
  for (int row = 0; row < faults.size(); ++row) {
    const Fault& fault = faults[row];
    const std::string label = fmt::format("{}, {}", fault.kind, fault.how);
    int harmless = 0;
    int harmful = 0;
    int found = 0;
    forEachScene(row, fault.format, [&](FaultScene& scene, const std::string& name) {
      (scene.*fault.plant)();
      const auto comparison = compareIn(scene, scene.spoiled);
      expectVerdictIsTold(*comparison, fmt::format("{} in {}", label, name));
      const std::vector<Finding>& findings = comparison->findings;
      const auto errors = countBlames(*comparison);
      const bool right =
          !findings.empty() && (errors > 0 || fault.byItsHarm) &&
          (findings[0].kind == kindNamed(fault.kind) || findings[0].kind == kindNamed(fault.alsoRight)) &&
          (scene.places.empty() || scene.places.contains(findings[0].reference));
      const Answers answers = comparison->verdict.answers;
      const bool matters =
          harms(scene) && (!fault.byItsHarm || answers == Answers::Degraded || answers == Answers::Lost);
      ++(matters ? harmful : harmless);
      found += matters && right ? 1 : 0;
      // A harmless fault may go untold, but nothing else may be blamed, and one fault is one error.
      if (errors <= (right ? 1 : 0) && (right || !matters)) return;
      ADD_FAILURE() << fmt::format("{} in {}: {} at {}, strength {:.3g}{}", label, name,
                                   matters ? "harmful" : "harmless",
                                   join(Names(scene.places.begin(), scene.places.end()), " or "),
                                   scene.strength, listFindings(*comparison));
    });
    EXPECT_GT(harmful, 0) << label;
    table += fmt::format("{:40} {:8} {:8} {:12}\n", label, harmless, harmful, found);
  }
  fmt::print("{}", table);
}

TEST(SoundNetworks, AreBlamedForNoFault) {
  const std::vector<std::pair<const char*, std::function<void(FaultScene&)>>> variants{
      {"8 bits", [](FaultScene&) {}},
      {"8 bits, 2 samples", [](FaultScene& scene) { scene.inputs.resize(2); }},
      {"16-bit activations", [](FaultScene& scene) { scene.recipe.activationBits = 16; }},
      {"4-bit weights", [](FaultScene& scene) { scene.recipe.weightBits = 4; }},
      {"3-bit weights held in int8", [](FaultScene& scene) { scene.recipe.weightBits = 3; }},
      {"float16", [](FaultScene& scene) { scene.sound = toFloat16(scene.reference).open("half.onnx"); }},
      {"TFLite", [](FaultScene&) {}},
  };
  std::string table = fmt::format("{:40} {:>8} {:>8} {:>12}\n", "sound", "pairs", "errors", "warnings");
  for (int row = 0; row < variants.size(); ++row) {
    int pairs = 0;
    int blamed = 0;
    int warned = 0;
    const Format format = row + 1 == variants.size() ? Format::TfLite : Format::Onnx;
    forEachScene(50 + row, format, [&](FaultScene& scene, const std::string& name) {
      variants[row].second(scene);
      const auto comparison = compareIn(scene, scene.sound ? scene.sound : scene.quantized());
      const std::string label = fmt::format("{} in {}", variants[row].first, name);
      expectVerdictIsTold(*comparison, label);
      EXPECT_TRUE(comparison->unmatched.reference.empty()) << label;
      EXPECT_EQ(countBlames(*comparison), 0) << label << listFindings(*comparison);
      ++pairs;
      blamed += countBlames(*comparison) > 0 ? 1 : 0;
      warned += std::ranges::any_of(comparison->findings, [](const Finding& each) {
        return each.severity == Severity::Warning && each.kind != FindingKind::RuntimeRisk &&
               each.kind != FindingKind::Spread;
      });
    });
    table += fmt::format("{:40} {:8} {:8} {:12}\n", variants[row].first, pairs, blamed, warned);
  }
  fmt::print("{}", table);
}

}  // namespace
}  // namespace ql::test
