#include "app/cli/request_arguments.h"

#include <cmath>

#include <algorithm>
#include "core/base/error.h"
#include "core/request/saved/baseline.h"

namespace ql {
namespace {

std::vector<std::string> optionalFixNames() {
  std::vector<std::string> names;
  for (const FixKind kind : searchedFixes()) names.emplace_back(nameOf(kind));
  return names;
}

}  // namespace

void RequestArguments::declareChoices(Arguments& arguments) {
  arguments.option("--outputs", given.choices.outputs,
                   "Take this tensor as an output; repeat it for several");
  arguments.namedNumbers("--set", given.choices.inputValues,
                         "Fill an input with a number, such as w_bit_list=4; repeat it for several");
  arguments.option("--signature", given.choices.signature,
                   "The signature of a TensorFlow Lite model to take (default: serving_default)");
  arguments.flag("--no-side-file", given.choices.ignoresSideFile,
                 "Do not apply a file of scales that lies beside the quantized model");
  arguments.option("--checkpoint", given.checkpoint,
                   "Fill the variables of an unfrozen TensorFlow graph from this");
}

void RequestArguments::declareInputs(Arguments& arguments) {
  arguments.option("--inputs", given.inputs.path,
                   "An .npz, .npy, .bin, image or sound, or a folder of them or of test_data_set_N; "
                   "generated if left out");
  arguments.option("--text", textFile_, "A text in UTF-8, for a language model, in place of --inputs");
  arguments.option("--tokenizer", text_.tokenizer,
                   "A tokenizer.json, a SentencePiece model or a GGUF (default: the model's)");
  arguments.count("--context", text_.context, "Cut the text into windows of N tokens (default: 512)");
  arguments.option("--imatrix", given.inputs.imatrix,
                   "Weight the errors of a GGUF's tensors by this importance matrix");
  arguments.option("--labels", given.inputs.labels,
                   "The samples' classes, as text, CSV, JSON or .npy, for each model's accuracy");
  arguments.option("--classes", given.inputs.classes,
                   "The names of the model's classes in order, for labels or folders that are names");
  arguments.namedNumbers("--dim", given.inputs.dimensions,
                         "The length of a free dimension, for generated, raw and image inputs");
  for (const PreparationOption& option : preparationOptions())
    arguments.option(option.name, preparationTexts_[option.name], option.help);
  arguments.count("--samples", given.subset.first, "Use only the first N samples");
  arguments.option("--only-sample", given.subset.only, "Examine one sample alone, by its name in the report");
  arguments.count("--threads", given.threads, "Spread samples over N threads (default: one for each core)");
}

void RequestArguments::declareDevice(Arguments& arguments) {
  DeviceChoice& device = given.device;
  arguments.option("--on", device.on, "Also measure a device: a dump of its tensors, onnxruntime or litert");
  arguments.option("--python", device.python, "The Python that has the runtime (default: python3)");
  arguments.option("--provider", device.provider, "ONNX Runtime's execution provider (default: CPU)");
  arguments.choice("--optimization", device.optimization, {"none", "basic", "extended", "all"},
                   "ONNX Runtime's level of graph optimization (default: all)");
  arguments.option("--delegate", device.delegate,
                   "LiteRT's kernels: xnnpack (default), none, reference, or a delegate's library");
  arguments.count("--timeout", device.timeout,
                  "The seconds that a runtime may take for one step (default: 300)");
}

void RequestArguments::declareTask(Arguments& arguments) {
  arguments.choice("--task", task_, taskNames(), "What the outputs are for (default: it is recognised)");
}

void RequestArguments::declareTuning(Arguments& arguments) {
  arguments.flag("--figures-only", given.figuresOnly,
                 "Measure the answers and each layer, but search for no causes");
  arguments.flag("--thorough", given.thorough,
                 "As --sensitivity, but try every layer on all its samples, however long that takes");
  arguments.flag("--sensitivity", given.sensitivity,
                 "Try each layer in float, and find which to keep at higher precision");
  arguments.option(
      "--reach", given.reachDb,
      "The output SQNR that those layers must reach (default: kept answers, or else 10 dB more)");
  arguments.option("--what-if", whatIf_, "Try other ways to round this tensor");
  arguments.option("--scheme", schemes_,
                   "One more way to try, such as bits=6,symmetric,range=kl; repeat it for several");
}

void RequestArguments::declareAnswerGates(Arguments& arguments) {
  arguments.option("--min-agreement", given.gates.minAgreement,
                   "Exit with 1 unless this share of the answers is kept");
  arguments.option("--max-kl", given.gates.maxKl,
                   "Exit with 1 unless the mean KL divergence is at most so many nats");
  arguments.option("--min-sqnr", given.gates.minSqnrDb,
                   "Exit with 1 unless every output reaches this many dB");
}

void RequestArguments::declareRepair(Arguments& arguments) {
  arguments.byteSize("--max-size", given.repair.maxBytes, "The most that the model may take, such as 12M");
  arguments.option("--target", given.target,
                   "Use only what this target supports; a name or a file, as for coverage");
  arguments.option(
      "--fix", onlyFixes_,
      "Apply this fix in place of a search: its name, or a finding's fix as JSON; repeat it for several");
  arguments.option("--without", withoutFixes_,
                   "Leave this fix out; repeat it for several: " + join(optionalFixNames(), ", "));
}

void RequestArguments::declareBaseline(Arguments& arguments) {
  arguments.option("--baseline", given.baseline,
                   "Say which layers got better or worse since this saved comparison");
  arguments.option("--tolerance", given.toleranceDb,
                   fmt::format("The dB by which a figure may differ from the baseline's (default: {})",
                               kDefaultToleranceDb));
  arguments.choice("--fail-if-worse", given.gates.failIfWorse, {"outputs", "layers"},
                   "Exit with 1 on a worse output or a new error; with layers, on a worse layer too");
}

void RequestArguments::declareMemory(Arguments& arguments) {
  arguments.byteSize("--max-memory", given.maxMemory, "The most memory that tensors may take, such as 2G");
}

Request RequestArguments::request() const {
  Request request = given;
  require(!textFile_.empty() || text_ == TextOptions(), "--tokenizer and --context need --text");
  require(textFile_.empty() || given.inputs.path.empty(), "give --text or --inputs, not both");
  if (!textFile_.empty()) std::tie(request.inputs.path, request.inputs.text) = std::pair(textFile_, text_);
  parsePreparation(preparationTexts_, request.inputs);
  require(request.inputs.images == ImagePreparation{} || holdsImages(request.inputs.path),
          "the options that prepare images apply only when --inputs is an image or a folder of images");
  if (request.inputs.imageChoice != ImageChoice::None && !holdsImages(request.inputs.path))
    request.inputs.imageChoice = ImageChoice::None;
  require(request.inputs.sounds == SoundPreparation{} || holdsSounds(request.inputs.path),
          "--sample-rate and --waveform apply only when --inputs is a sound or a folder of sounds");
  if (request.subset.first > 0) request.inputs.generatedCount = request.subset.first;

  const DeviceChoice& device = request.device;
  require(findRuntime(device.on) != nullptr || (device.python.empty() && device.timeout == 0),
          "--python and --timeout need --on onnxruntime or --on litert");
  require(device.on == "onnxruntime" || (device.provider.empty() && device.optimization.empty()),
          "--provider and --optimization need --on onnxruntime");
  require(device.on == "litert" || device.delegate.empty(), "--delegate needs --on litert");

  request.task = taskNamed(task_);
  require(
      !request.gates.minAgreement || (*request.gates.minAgreement >= 0 && *request.gates.minAgreement <= 1),
      "--min-agreement takes a share from 0 to 1, such as 0.95");
  require(!request.gates.maxKl || *request.gates.maxKl >= 0, "--max-kl takes a number of nats from 0 up");
  request.sensitivity = request.sensitivity || request.reachDb || request.thorough;
  require(!whatIf_.empty() || schemes_.empty(), "--scheme needs --what-if");
  if (!whatIf_.empty()) request.whatIf = {whatIf_};
  for (const std::string& scheme : schemes_) request.whatIf->schemes.push_back(parseScheme(scheme));

  for (const std::string& fix : onlyFixes_) request.repair.only.push_back(parseFix(fix));
  for (const std::string& name : withoutFixes_) {
    require(std::ranges::count(optionalFixNames(), name) > 0, "--without {}: the fixes are {}", name,
            join(optionalFixNames(), ", "));
    request.repair.without.insert(*fixNamed(name));
  }

  require(!request.baseline.empty() || (!request.toleranceDb && request.gates.failIfWorse.empty()),
          "--tolerance and --fail-if-worse need --baseline");
  require(!request.toleranceDb || (*request.toleranceDb >= 0 && std::isfinite(*request.toleranceDb)),
          "--tolerance takes a number of dB from 0 up");
  return request;
}

}  // namespace ql
