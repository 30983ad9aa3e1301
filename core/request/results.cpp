#include "core/request/results.h"

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/analysis/device/compare_device.h"
#include "core/analysis/model/scheme.h"
#include "core/analysis/names/name_origins.h"
#include "core/analysis/pair/compare.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/analysis/weights/tensor_report.h"
#include "core/layout/difference.h"
#include "core/repair/repair.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"

namespace ql {
namespace {

CompareOptions optionsOf(const Request& request) {
  return {.threads = static_cast<int>(request.threads),
          .task = request.task,
          .diagnoses = !request.figuresOnly,
          .imatrix = request.inputs.imatrix};
}

void requireFileToTry(const Comparison& comparison) {
  require(!comparison.isOfDump(),
          "{}: a dump has no quantizers to try anything on. Give the quantized model or its scales",
          comparison.models.quantized->file->path);
}

/// A target or checkpoint that broke since a comparison was saved must not keep its figures from being shown.
void addPart(Results& results, const std::function<void()>& compute) {
  try {
    compute();
  } catch (const Error& error) {
    if (!results.reopened) throw;
    results.warnings.push_back(tr("a part of the report is left out: {}", error.what()));
  }
}

void addCoverageAndCheckpoint(Results& results, const Opened& opened, const Results& known,
                              Progress& progress) {
  const Request& request = opened.request;
  const bool ofCheckpoint = request.purpose == Purpose::Checkpoint;
  if (request.purpose == Purpose::Coverage || (!request.target.empty() && !ofCheckpoint)) {
    addPart(results, [&] {
      results.coverage = checkCoverage(opened.sources[request.mainSide()].wholeModel(),
                                       openTarget(request.target), progress, known.coverage.get());
    });
  }
  const bool given = !request.checkpoint.empty() || !request.log.empty();
  if (ofCheckpoint || (request.purpose == Purpose::Compare && given)) {
    addPart(results, [&] {
      results.checkpoint = known.checkpoint ? known.checkpoint
                                            : std::make_shared<const CheckpointCheck>(checkCheckpoint(
                                                  whatWantsVariables(opened), request.checkpoint));
    });
  }
}

void addComparison(Results& results, const Opened& opened, const Results& known, Progress& progress) {
  const Request& request = opened.request;
  results.comparison = known.comparison ? known.comparison : comparisonFor(opened, progress);
  const Comparison& comparison = *results.comparison;
  if (request.sensitivity)
    results.sensitivity =
        known.sensitivity ? known.sensitivity : sensitivityFor(opened, comparison, progress);
  if (request.whatIf) {
    requireFileToTry(comparison);
    results.whatIf = known.whatIf
                         ? known.whatIf
                         : whatIfFor(opened, comparison, findQuantizer(comparison, request.whatIf->tensor),
                                     request.whatIf->schemes, progress);
  }
}

std::string whyNoSamples(const Opened& opened) {
  return opened.misfits.empty() ? tr("a comparison needs two models") : opened.misfits.back().message;
}

}  // namespace

bool Results::lacksModels() const { return reopened && !reopened->withModels; }

ModelPtr Results::mainModel() const {
  if (lacksModels()) return nullptr;
  return comparison ? comparison->models.quantized : model;
}

std::vector<std::string> Results::notes() const {
  if (lacksModels()) return {};
  return notesOn(comparison ? comparison->models : Sided<ModelPtr>{.quantized = model});
}

std::shared_ptr<const Comparison> comparisonFor(const Opened& opened, Progress& progress,
                                                const OnPartialComparison& onPartial) {
  if (!opened.samples) throw Error(whyNoSamples(opened));
  const CompareOptions options = optionsOf(opened.request);
  const Samples& samples = *opened.samples;
  if (const auto& dump = opened.sources.quantized.dump)
    return compareWithDump(opened.models(), samples, *dump, opened.firstSample, options, progress);
  auto comparison = compareModels(opened.models(), samples, options, progress, onPartial);
  if (opened.dump) return withDump(*comparison, samples, *opened.dump, opened.firstSample, options, progress);
  if (findRuntime(opened.request.device.on) == nullptr) return comparison;
  return withRuntime(*comparison, samples, opened.request.device, options, progress);
}

SensitivityPtr sensitivityFor(const Opened& opened, const Comparison& comparison, Progress& progress,
                              SensitivityPtr known, const std::function<void(SensitivityPtr)>& onPartial) {
  requireFileToTry(comparison);
  const SensitivityOptions options{optionsOf(opened.request), opened.request.reachDb, std::move(known),
                                   opened.request.thorough};
  return analyseSensitivity(comparison, *opened.samples, options, progress, onPartial);
}

std::shared_ptr<const WhatIf> whatIfFor(const Opened& opened, const Comparison& comparison, int quantizer,
                                        const std::vector<Alternative>& ownSchemes, Progress& progress) {
  std::vector<Alternative> schemes = whatIfChoices(comparison, quantizer).usual;
  schemes.insert(schemes.end(), ownSchemes.begin(), ownSchemes.end());
  return tryAlternatives(comparison, *opened.samples, optionsOf(opened.request), quantizer, schemes,
                         progress);
}

std::shared_ptr<const repair::Outcome> repairFor(const Opened& opened, Progress& progress,
                                                 std::shared_ptr<const Comparison> known,
                                                 std::shared_ptr<const std::atomic<bool>> stop) {
  if (!opened.samples) throw Error(whyNoSamples(opened));
  const Request& request = opened.request;
  require(!opened.sources.quantized.dump,
          "{}: a dump cannot be repaired. Give the quantized model in its place", request.models.quantized);
  const auto open = [&](const Path& written) {
    Request again = request;
    again.models.quantized = written;
    // A side file belongs to the graph that it lay beside.
    if (const ModelPtr& given = opened.sources.quantized.model;
        given && !given->file->sideFile.empty() && !opened.sources.quantized.lacksGraph())
      again.models.reference = request.models.quantized;
    return openRequest(again, progress, opened.sources).sources.quantized.model;
  };
  const repair::Options options{
      optionsOf(request),      request.repair.output,
      request.repair.maxBytes, request.target.empty() ? nullptr : openTarget(request.target),
      request.repair.without,  request.repair.only,
      std::move(stop),         open};
  // The written model needs every branch and node of its file.
  const Sided<ModelPtr> models{opened.sources.reference.wholeModel(), opened.sources.quantized.wholeModel()};
  if (models != opened.models()) known = nullptr;
  return repair::repairModel(models, *opened.samples, options, progress, std::move(known));
}

Path whatWantsVariables(const Opened& opened) {
  const Request& request = opened.request;
  if (!request.log.empty()) return request.log;
  const bool onlyReference =
      opened.sources.quantized.variables.empty() && !opened.sources.reference.variables.empty();
  return request.models[onlyReference ? Side::Reference : request.mainSide()];
}

Results evaluate(const Opened& opened, Progress& progress, const Results& known) {
  const Progress::Scope scope(progress);
  const Request& request = opened.request;
  Results results{.request = request,
                  .command = known.command.empty() ? commandFor(request) : known.command,
                  .reopened = known.reopened,
                  .stamps = opened.stamps()};
  // What may be refused comes before the long runs.
  std::optional<SavedComparison> baseline;
  if (!request.baseline.empty()) baseline = readSavedComparison(request.baseline);
  if (results.lacksModels()) {
    results.comparison = known.comparison;
    results.sensitivity = known.sensitivity;
  } else if (request.purpose == Purpose::Repair) {
    results.repair = known.repair ? known.repair : repairFor(opened, progress, known.comparison);
  } else {
    addCoverageAndCheckpoint(results, opened, known, progress);
    if (request.purpose == Purpose::Inspect) results.model = opened.mainModel();
    if (request.purpose == Purpose::Compare) addComparison(results, opened, known, progress);
  }
  if (results.model)
    results.tensors =
        known.tensors ? known.tensors
                      : reportTensors({.quantized = results.model}, {}, optionsOf(request).threads, progress);
  if (baseline) {
    progress.begin(tr("Taking the files' SHA-256"));
    results.record = std::make_shared<const SavedComparison>(recordOf(results));
    results.baseline = compareWithBaseline(*results.record, *baseline, request.baseline,
                                           request.toleranceDb.value_or(kDefaultToleranceDb));
  }
  results.changedFiles = changedSince(results.stamps);
  return withDescriptions(std::move(results));
}

Results withDescriptions(Results results) {
  if (results.comparison) results.tensors = results.comparison->tensors;
  const ModelPtr model = results.mainModel();
  if (!model) return results;
  const Comparison* comparison = results.comparison.get();
  results.scheme = std::make_shared<const QuantizationScheme>(
      describeScheme(*model, comparison != nullptr ? comparison->models.reference.get() : nullptr));
  results.names = std::make_shared<const NameOrigins>(comparison != nullptr ? traceNames(*comparison)
                                                                            : traceNames(model));
  if (comparison != nullptr)
    results.difference = std::make_shared<const layout::Difference>(layout::findDifference(*comparison));
  return results;
}

Results withUsualCoverage(Results results, Progress& progress) {
  if (const ModelPtr model = results.mainModel(); model && !results.coverage)
    results.coverage = checkCoverage(model, openTarget(usualTargetOf(*model->file)), progress);
  return results;
}

Results resultsOf(const std::shared_ptr<const Reopened>& reopened) {
  return {.request = reopened->opened.request,
          .command = reopened->saved.command,
          .comparison = reopened->comparison,
          .sensitivity = reopened->saved.sensitivity,
          .reopened = reopened};
}

SavedComparison recordOf(const Results& results) {
  if (results.record) return *results.record;
  if (!results.reopened)
    return recordComparison(*results.comparison, results.sensitivity, results.request, results.stamps,
                            results.command);
  // Its figures still belong to the files as they were then.
  SavedComparison saved = results.reopened->saved;
  saved.sensitivity = results.sensitivity;
  saved.command = results.command;
  saved.setTarget(results.request.target);
  if (!results.lacksModels()) saved.checkpoint = {.path = absolutePathOf(results.request.checkpoint)};
  return saved;
}

}  // namespace ql
