#include "core/analysis/runtimes/runtime_run.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/analysis/runtimes/inner_tensors.h"
#include "core/analysis/runtimes/python_child.h"
#include "core/base/native_path.h"
#include "core/formats/samples/array_file.h"
#include "core/kernels/moving/movement.h"

namespace ql {
namespace {

/// What the inputs and outputs, and again the inner tensors, may take on the disk.
constexpr std::int64_t kExchangedBytes = std::int64_t{1} << 30;
constexpr std::int64_t kMostInnerSamples = 8;

std::vector<std::string> namesIn(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const ValueId id : ids) names.push_back(graph.values[id].name);
  return names;
}

std::int64_t samplesThatFit(const PreparedPair& pair, const std::vector<std::string>& names) {
  std::int64_t bytes = 1;
  for (const std::string& name : names) {
    const Sighting* seen =
        pair.anatomy(Side::Quantized).sighting(pair.plan(Side::Quantized).graph().findValue(name));
    if (seen != nullptr) bytes += 4 * elementCount(seen->shape);
  }
  return std::max<std::int64_t>(kExchangedBytes / bytes, 1);
}

class RuntimeSession {
 public:
  RuntimeSession(const PreparedPair& pair, const DeviceChoice& choice, const PythonChild& child,
                 Progress& progress)
      : pair_(pair), choice_(choice), runtime_(*findRuntime(choice.on)), child_(child), progress_(progress) {
    const Model& file = *pair.models().quantized->file;
    require(file.format == runtime_.format, "it runs {} files, and {} is none", nameOf(runtime_.format),
            fileNameOf(file.path));
    require(file.sideFile.empty(), "it would run the float graph, without the quantizers of {}",
            fileNameOf(file.sideFile));
    outputs_ = namesIn(*file.graph, file.graph->outputs);
    std::vector<std::string> ends = namesIn(*file.graph, file.graph->inputs);
    ends.insert(ends.end(), outputs_.begin(), outputs_.end());
    samples_ = pair.someSamples(samplesThatFit(pair, ends));
    std::ranges::sort(samples_);
    if (std::ssize(samples_) < pair.sampleCount())
      dump_.notes.push_back(
          tr("It ran {} of the {} samples, to spare the disk.", samples_.size(), pair.sampleCount()));
  }

  /// Gives the time for one sample.
  double runOutputs() {
    progress_.begin(tr("Running {}", runtime_.title), std::ssize(samples_));
    nlohmann::json job = jobFor(Side::Quantized, "outputs", samples_);
    const nlohmann::json answer = child_.ask(job, progress_);
    dump_.path = fmt::format("{} {}", runtime_.title, answer.value("version", ""));
    for (const std::int64_t sample : samples_) {
      for (std::size_t index = 0; index < outputs_.size(); ++index)
        add(sample, fmt::format("output-{}-{}.npy", sample, index), {outputs_[index], outputs_[index]});
    }
    return answer.value("milliseconds", kUndefined);
  }

  void runInnerTensors() {
    progress_.begin(tr("Taking the layers from {}", runtime_.title));
    nlohmann::json job = jobFor(Side::Quantized, "optimize", {});
    if (runtime_.format == Format::Onnx) child_.ask(job, progress_);
    const std::vector<InnerTensor> tensors =
        runtime_.format == Format::Onnx ? layersOfOptimized(pair_, child_.pathOf("optimized.onnx"), progress_)
                                        : layersAsWritten(pair_);
    std::vector<std::string> names;
    job["asked"] = nlohmann::json::array();
    for (const InnerTensor& tensor : tensors) {
      names.push_back(tensor.name);
      job["asked"].push_back(tensor.asked);
    }
    const std::int64_t count =
        std::min({samplesThatFit(pair_, names), kMostInnerSamples, std::ssize(samples_)});
    job["stage"] = "inner";
    job["samples"] = Ints(samples_.begin(), samples_.begin() + count);
    const Ints faithful = child_.ask(job, progress_).value("samples", Ints());
    require(!faithful.empty(), "asking for them changes its outputs");
    for (const std::int64_t sample : faithful) {
      for (std::size_t index = 0; index < tensors.size(); ++index) {
        if (std::ranges::count(outputs_, tensors[index].name) == 0)
          add(sample, fmt::format("inner-{}-{}.npy", sample, index), tensors[index]);
      }
    }
    if (faithful.size() < samples_.size())
      dump_.notes.push_back(
          tr("Its inner layers are of {} of the {} samples.", faithful.size(), samples_.size()));
  }

  double timeReference() {
    const Model& file = *pair_.models().reference->file;
    require(file.format == runtime_.format, "it runs {} files, and {} is none", nameOf(runtime_.format),
            fileNameOf(file.path));
    progress_.begin(tr("Timing the reference in {}", runtime_.title));
    return child_.ask(jobFor(Side::Reference, "time", {samples_.front()}), progress_)
        .value("milliseconds", kUndefined);
  }

  /// A failure here costs only that part.
  void attempt(const char* note, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      dump_.notes.push_back(tr(note, error.what()));
    }
  }

  Dump finish() {
    for (auto& [sample, tensors] : tensors_)
      dump_.runs.emplace_back(sample, DumpRun{tr("sample {}", pair_.samples().nameOf(sample)),
                                              [all = std::move(tensors)] { return all; }});
    return std::move(dump_);
  }

 private:
  nlohmann::json jobFor(Side side, const char* stage, const Ints& samples) const {
    const Model& file = *pair_.models()[side]->file;
    Path path = file.path;
    if (path.starts_with(":/")) {
      path = child_.pathOf(fmt::format("{}-{}", keyOf(side), fileNameOf(file.path)));
      writeFileAtomically(path, readFile(file.path).text());
    }
    for (const std::int64_t sample : samples) {
      throwIfCancelled();
      const Tensors inputs = pair_.inputsFor(pair_.read(sample))[side];
      for (std::size_t index = 0; index < inputs.size(); ++index)
        writeFileAtomically(child_.pathOf(fmt::format("{}-{}-{}.npy", keyOf(side), sample, index)),
                            encodeNpy(inputs[index]));
    }
    return {{"stage", stage},
            {"runtime", runtime_.key},
            {"side", keyOf(side)},
            {"model", path},
            {"signature", file.signatures.size() > 1 ? file.signatures.front() : ""},
            {"stateful", countOperators(*file.graph).contains("VAR_HANDLE")},
            {"inputs", namesIn(*file.graph, file.graph->inputs)},
            {"outputs", namesIn(*file.graph, file.graph->outputs)},
            {"samples", samples},
            {"provider", choice_.provider},
            {"optimization", choice_.optimization},
            {"delegate", choice_.delegate}};
  }

  /// A delegate keeps some tensors to itself.
  void add(std::int64_t sample, const std::string& file, const InnerTensor& tensor) {
    const Path path = child_.pathOf(file);
    if (!std::filesystem::exists(nativePathOf(path))) return;
    const auto read = [path, taps = tensor.taps](DType /*stated*/) {
      const Tensor held = openArrays(path).front().read();
      return taps ? taps->aligned(held, taps->alignedShape(held.shape())) : held;
    };
    tensors_[sample].push_back({.label = tensor.name, .names = {tensor.name}, .read = read});
  }

  const PreparedPair& pair_;
  const DeviceChoice& choice_;
  const Runtime& runtime_;
  const PythonChild& child_;
  Progress& progress_;
  std::vector<std::string> outputs_;
  Ints samples_;
  std::map<std::int64_t, std::vector<DumpedTensor>> tensors_;
  Dump dump_{.keepsLayout = true, .uneven = true};
};

}  // namespace

RuntimeRun::RuntimeRun(const PreparedPair& pair, const DeviceChoice& choice, Progress& progress)
    : child_(std::make_unique<PythonChild>(choice)), milliseconds_{kUndefined, kUndefined} {
  RuntimeSession session(pair, choice, *child_, progress);
  milliseconds_.quantized = session.runOutputs();
  session.attempt(trLater("The reference was not timed: {}."),
                  [&] { milliseconds_.reference = session.timeReference(); });
  session.attempt(trLater("It gave no inner layers, so only the outputs are compared: {}."),
                  [&] { session.runInnerTensors(); });
  dump_ = session.finish();
  require(!dump_.runs.empty(), "it wrote no output");
}

RuntimeRun::~RuntimeRun() = default;

}  // namespace ql
