#include "tests/fuzz/targets.h"

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/checkpoint/freeze.h"
#include "core/analysis/coverage/coverage.h"
#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/pair_samples.h"
#include "core/analysis/scales/apply_side_file.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/analysis/weights/tensor_report.h"
#include "core/base/memory.h"
#include "core/formats/checkpoint/checkpoint.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/run_inputs.h"
#include "core/formats/scales/side_file.h"
#include "core/formats/text/tokenizer.h"
#include "core/graph/choices.h"
#include "core/report/report.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"
#include "core/runtime/execution.h"
#include "tests/fuzz/seeds.h"

namespace ql::fuzz {
namespace {

/// Small, so that a case is quick. Whatever gets round it meets the fuzzer's own limit.
constexpr std::int64_t kTensorMemory = 2 << 20;

class SmallMemory {
 public:
  SmallMemory() { setMemoryLimit(kTensorMemory); }
  ~SmallMemory() { setMemoryLimit(usual_); }

 private:
  std::int64_t usual_ = memoryLimit();
};

/// Goes on after an Error, as the window does with a page that fails, and keeps the first.
class Attempts {
 public:
  void operator()(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error&) {
      if (!first_) first_ = std::current_exception();
    }
  }
  void rethrowFirst() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

void writeReports(const Results& results, bool withHtml) {
  const Results report = withDescriptions(results);
  toText(report);
  toJson(report);
  for (const std::string& table : csvTablesOf(report)) toCsv(report, table);
  if (withHtml) toHtml(report);
}

void runModel(const CaseFolder& folder, Progress& /*progress*/) {
  auto file = readModel(folder.find("model"));
  if (needsCheckpoint(*file)) {
    const Path checkpoint = folder.find("checkpoint");
    file = freeze(*file, checkpoint.empty() ? file->path : checkpoint);
  }
  if (file->graph->findValue("a_bit_list") != kNone)
    file = applyChoices({file}, {.inputValues = {{"a_bit_list", 4}}})[0];
  const ModelPtr model = openModel(file);
  const Tensors inputs = openSamples({.generatedCount = 1}, *file)->read(0);
  Attempts attempt;
  for (const Form form : {Form::Written, Form::Canonical}) {
    const Program program(*model->plan, form, slotsOf(model->graph().outputs));
    Execution execution(program);
    execution.feedInputs(inputs);
    for (const ValueId output : model->graph().outputs) attempt([&] { execution.take(output); });
  }
  attempt.rethrowFirst();
}

void comparePair(const CaseFolder& folder, Progress& progress) {
  const Sided<ModelPtr> models{openModel(folder.find("reference")), openModel(folder.find("model"))};
  Attempts attempt;
  attempt([&] { writeReports({.model = models.quantized}, false); });
  Results report;
  attempt([&] { report.coverage = checkCoverage(models.quantized, openTarget({}), progress); });
  attempt([&] {
    const CompareOptions options{.threads = 1};
    const auto samples = openSamples({.generatedCount = 2}, models);
    report.comparison = compareModels(models, *samples, options, progress);
    Attempts{}([&] {  // Refuses a model that rounds nothing.
      report.sensitivity = analyseSensitivity(*report.comparison, *samples, {.run = options}, progress);
    });
  });
  if (report.comparison || report.coverage) writeReports(report, true);
  attempt.rethrowFirst();
}

void runWeights(const CaseFolder& folder, Progress& progress) {
  const Path reference = folder.find("reference");
  const Sided<ModelPtr> models{reference.empty() ? nullptr : openModel(reference),
                               openModel(folder.find("model"))};
  writeReports(
      {.model = models.quantized, .tensors = reportTensors(models, folder.find("imatrix"), 1, progress)},
      false);
  runModel(folder, progress);
}

void tokenize(const CaseFolder& folder, Progress& /*progress*/) {
  looksLikeTokenizer(folder.find("tokenizer"));
  const auto tokenizer = readTokenizer(folder.find("tokenizer"));
  for (const std::int64_t token : tokenizer->encode(readFile(folder.find("text")).text()))
    tokenizer->bytesOf(token);
}

void checkAgainstCheckpoint(const CaseFolder& folder, Progress& /*progress*/) {
  const Path checkpoint = folder.find("checkpoint");
  const Path source = folder.find("source");
  if (!checkpoint.empty()) looksLikeCheckpoint(checkpoint);
  const CheckpointCheck check = checkCheckpoint(source.empty() ? checkpoint : source, checkpoint);
  writeReports({.checkpoint = std::make_shared<const CheckpointCheck>(check)}, false);
}

void readSamples(const CaseFolder& folder, Progress& /*progress*/) {
  constexpr std::int64_t kMostSamples = 4;
  const auto model = readModel(folder.find("model"));
  const InputOptions options{
      .path = folder.find("inputs"), .labels = folder.find("labels"), .classes = folder.find("classes")};
  holdsImages(options.path);
  Attempts{}([&] { readRunInputs(options.path, *model->graph); });
  const auto samples = openSamples(options, *model);
  samples->description();
  for (std::int64_t index = 0; index < std::min(samples->size(), kMostSamples); ++index) {
    samples->read(index);
    samples->nameOf(index);
    samples->rowsOf(index);
  }
}

void judgeByTarget(const CaseFolder& folder, Progress& progress) {
  const TargetPtr target = openTarget(folder.find("target"));
  writeReports({.coverage = checkCoverage(openModel(folder.find("model")), target, progress)}, false);
}

void applyScales(const CaseFolder& folder, Progress& progress) {
  const Path path = folder.find("scales");
  isSideFile(path);
  const ModelPtr reference = openModel(folder.find("reference"));
  const Sided<ModelPtr> models{
      reference, openModel(std::make_shared<const Model>(applySideFile(*reference->file, path)))};
  compareModels(models, *openSamples({.generatedCount = 1}, models), {.threads = 1, .diagnoses = false},
                progress);
  for (int index = 0; index < models.quantized->quantizers.size(); ++index) {
    Attempts{}([&] {  // Most formats are only read.
      sideFileWithChanges(*models.quantized, {{index, models.quantized->quantizers[index].quantization}});
    });
  }
}

/// Without a quantized model, the dump stands in its place.
void followDump(const CaseFolder& folder, Progress& progress) {
  const Path dump = folder.find("dump");
  const Path model = folder.find("model");
  Request request;
  request.models = {folder.find("reference"), model.empty() ? dump : model};
  request.inputs.path = folder.find("inputs");
  request.device.on = model.empty() ? Path() : dump;
  request.threads = 1;
  const Opened opened = openRequest(request, progress);
  opened.requireWhole();
  writeReports({.comparison = comparisonFor(opened, progress)}, false);
}

/// A changed path must not lead the search for moved files out of the case's folder.
bool staysInCase(const SavedFile& file) {
  const auto isName = [](const std::string& name) {
    return name.find('/') == std::string::npos && name != "..";
  };
  return (file.path.empty() || file.path == kAbsentFolder + file.relative) && isName(file.relative) &&
         std::ranges::all_of(file.external, isName, &SavedFile::External::name);
}

void showSaved(const CaseFolder& folder, Progress& progress) {
  const Path path = folder.find("saved");
  const SavedComparison saved = readSavedComparison(path);
  for (const SavedFile& file : {saved.models.reference, saved.models.quantized, saved.variables.reference,
                                saved.variables.quantized, saved.inputs, saved.labels, saved.classes,
                                saved.tokenizer, saved.imatrix, saved.checkpoint, saved.targetFile}) {
    if (!staysInCase(file)) return;
  }
  Results report = resultsOf(reopenComparison(path, {}, progress));
  report.baseline = compareWithBaseline(saved, saved, path, kDefaultToleranceDb);
  writeReports(report, true);
}

}  // namespace

std::span<const Target> targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"onnx", runModel, onnxSeeds},
      {"tflite", runModel, tfLiteSeeds},
      {"tensorflow", runModel, tensorFlowSeeds},
      {"pair", comparePair, pairSeeds},
      {"checkpoint", checkAgainstCheckpoint, checkpointSeeds},
      {"samples", readSamples, sampleSeeds},
      {"target", judgeByTarget, targetSeeds},
      {"saved", showSaved, savedSeeds},
      {"scales", applyScales, sideFileSeeds},
      {"dump", followDump, dumpSeeds},
      {"gguf", runWeights, ggufSeeds},
      {"safetensors", runWeights, safetensorsSeeds},
      {"tokenizer", tokenize, tokenizerSeeds},
  });
  return kTargets;
}

std::string runCase(const Target& target, const Case& files, Progress& progress) {
  const SmallMemory memory;
  const Progress::Scope scope(progress);
  try {
    target.use(CaseFolder(files), progress);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace ql::fuzz
