#include <algorithm>
#include <iostream>

#include "app/cli/baseline_arguments.h"
#include "app/cli/input_arguments.h"
#include "app/cli/model_arguments.h"
#include "app/cli/report_files.h"
#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/pair_samples.h"
#include "core/base/memory.h"
#include "core/report/escape.h"
#include "core/report/sensitivity_report.h"

namespace ql {
namespace {

class CompareCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("reference", paths_.reference, "The float model");
    arguments.required("quantized", paths_.quantized, "The quantized model");
    inputs_.declare(arguments);
    models_.declare(arguments);
    arguments.count("--samples", subset_.first, "Use only the first N samples");
    arguments.option("--only-sample", subset_.only, "Examine one sample alone, by its name in the report");
    arguments.count("--threads", threads_, "Spread samples over N threads (default: one for each core)");
    arguments.option("--target", target_,
                     "Also check the quantized model against this target, as coverage does");
    arguments.flag("--sensitivity", sensitivity_,
                   "Try each layer in float, and find which to keep at higher precision");
    arguments.option("--reach", reachDb_,
                     "The output SQNR that those layers must reach (default: 10 dB more)");
    arguments.option("--overrides", overrides_, "Write those layers to this JSON file, for a quantizer");
    arguments.option("--min-sqnr", minSqnr_, "Exit with 1 unless every output reaches this many dB");
    arguments.flag(
        "--strict", strict_,
        "Exit with 1 on an error finding, an unsupported node or a serious variable that does not load");
    arguments.byteSize("--max-memory", maxMemory_, "The most memory that tensors may take, such as 2G");
    arguments.option("--save", save_,
                     "Save the comparison to this .quantlens file, to reopen or as a baseline");
    baseline_.declare(arguments);
    files_.declare(arguments);
  }

  ExitStatus run(const std::string& commandLine, Progress& progress) override {
    PairSettings settings{inputs_.options(), subset_, models_.choices(), models_.checkpoint(), target_};
    InputOptions& inputs = settings.inputs;
    if (subset_.first > 0) inputs.generatedCount = subset_.first;
    checkOutputsAgainst(
        {paths_.reference, paths_.quantized, inputs.path, inputs.labels, target_, baseline_.path()});
    baseline_.read();
    const TargetPtr target = target_.empty() ? nullptr : openTarget(target_);
    if (maxMemory_ > 0) setMemoryLimit(maxMemory_);
    const CompareOptions options{.threads = static_cast<int>(threads_)};
    progress.begin(tr("Reading the models"));
    Stamps stamps{stampOf(paths_.reference, SourceKind::Model), stampOf(paths_.quantized, SourceKind::Model)};
    stampInputs(inputs, stamps);
    const auto files = models_.read({paths_.reference, paths_.quantized});
    for (const auto& file : files) {
      stampCompanions(*file, stamps);
      checkOutputsAgainst(filesOf(*file));
    }
    const Sided<ModelPtr> models{openModel(files[0]), openModel(files[1])};
    const auto coverage = target ? checkCoverage(models.quantized, target, progress) : nullptr;
    const auto checkpoint = checkAgainstCheckpoint(*files[0], *files[1]);
    const auto samples = subsetOf(openSamples(inputs, models), subset_);
    Report report{.comparison = compareModels(models, *samples, options, progress),
                  .coverage = coverage,
                  .checkpoint = checkpoint,
                  .command = commandLine,
                  .inputs = inputs.path,
                  .labels = inputs.labels,
                  .target = target_};
    if (sensitivity_ || reachDb_ || !overrides_.empty()) {
      report.sensitivity =
          analyseSensitivity(*report.comparison, *samples, {.run = options, .targetDb = reachDb_}, progress);
    }
    if (!save_.empty() || !baseline_.path().empty()) {
      progress.begin(tr("Taking the files' SHA-256"));
      const SavedComparison saved =
          recordComparison(*report.comparison, report.sensitivity, settings, stamps, commandLine);
      report.baseline = baseline_.changesIn(saved);
      if (!save_.empty()) writeFileAtomically(save_, encodeSavedComparison(saved, save_));
    }
    report.changedFiles = changedSince(stamps);
    files_.deliver(report);
    if (!overrides_.empty()) writeFileAtomically(overrides_, overridesJson(*report.sensitivity->plan));
    for (const Path& path : report.changedFiles)
      std::cerr << escapeForTerminal(tr("warning: {} changed while the comparison ran", path)) << '\n';

    std::vector<std::string> failures = failedGates(report);
    std::ranges::copy(baseline_.failedGates(report), std::back_inserter(failures));
    return statusAfter(failures);
  }

 private:
  void checkOutputsAgainst(const std::vector<Path>& read) const {
    files_.checkAgainst(read);
    for (const Path& output : {overrides_, save_}) {
      if (!output.empty()) checkOutputPath(output, read);
    }
  }

  /// Of the model whose variables it filled, or else of the quantized one.
  std::shared_ptr<const CheckpointCheck> checkAgainstCheckpoint(const Model& reference,
                                                                const Model& quantized) const {
    if (models_.checkpoint().empty()) return nullptr;
    const Model& model =
        variablesOf(quantized).empty() && !variablesOf(reference).empty() ? reference : quantized;
    auto check = std::make_shared<const CheckpointCheck>(checkCheckpoint(model.path, models_.checkpoint()));
    checkOutputsAgainst(check->files);
    return check;
  }

  std::vector<std::string> failedGates(const Report& report) const {
    const Comparison& comparison = *report.comparison;
    std::vector<std::string> failures;
    for (const OutputResult& output : comparison.outputs) {
      if (!minSqnr_ || output.error.rank() >= *minSqnr_) continue;
      failures.push_back(tr("--min-sqnr {} fails: output '{}' is {}", *minSqnr_,
                            comparison.models.reference->graph().values[output.values.reference].name,
                            output.error.text()));
    }
    if (!strict_) return failures;
    if (std::ranges::count(comparison.findings, Severity::Error, &Finding::severity) > 0) {
      failures.push_back(tr("--strict fails: there is an error finding"));
    }
    if (!comparison.refusals.reference.empty() || !comparison.refusals.quantized.empty()) {
      failures.push_back(tr("--strict fails: a node cannot run"));
    }
    if (report.checkpoint && report.checkpoint->serious)
      failures.push_back(tr("--strict fails: a serious variable does not load"));
    if (report.coverage && report.coverage->chosen().verdict == Support::Unsupported) {
      failures.push_back(tr("--strict fails: {}", report.coverage->chosen().headline));
    }
    return failures;
  }

  Sided<Path> paths_;
  std::string target_;
  ModelArguments models_;
  InputArguments inputs_;
  SampleSubset subset_;
  std::int64_t threads_ = 0;
  std::int64_t maxMemory_ = 0;
  std::optional<double> minSqnr_;
  bool sensitivity_ = false;
  std::optional<double> reachDb_;
  Path overrides_;
  bool strict_ = false;
  Path save_;
  BaselineArguments baseline_;
  ReportFiles files_;
};

}  // namespace

std::unique_ptr<Command> makeCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace ql
