#include "views/state/analyses.h"

#include <cmath>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/base/error.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/request/saved/reopen.h"
#include "views/state/documents.h"
#include "views/state/jobs.h"
#include "views/theme/text.h"

namespace ql {
namespace {

constexpr const char* kCoverageLane = "coverage";
constexpr const char* kCheckpointLane = "checkpoint";
constexpr const char* kSensitivityLane = "sensitivity";
constexpr const char* kWhatIfLane = "what if";

}  // namespace

Analyses::Analyses(Jobs& jobs, Documents& documents) : jobs_(jobs), documents_(documents) {
  connect(&documents, &Documents::targetChanged, this, &Analyses::checkCoverage);
  connect(&documents, &Documents::modelsChanged, this, [this] {
    coverage_ = nullptr;
    coverageProblem_.clear();
    emit coverageChanged();
    checkCoverage();
    followComparison();
  });
  for (const auto signal : {&Documents::modelsChanged, &Documents::checkpointChanged, &Documents::opened})
    connect(&documents, signal, this, &Analyses::checkCheckpoint);
  connect(&documents, &Documents::comparisonChanged, this, &Analyses::followComparison);
  connect(&jobs, &Jobs::interrupted, this, [this](const QObject* owner) {
    if (owner == this && (needsCoverage() || checkpointStale_)) emit leftIncomplete();
  });
}

Opened Analyses::request() const {
  Opened opened = documents_.shown();
  if (documents_.stored()) return opened;
  Request& request = opened.request;
  request.hidesSamples = hidesSamples_;
  request.sensitivity = sensitivity_ != nullptr;
  request.thorough = request.sensitivity && thorough_;
  request.reachDb = sensitivity_ && sensitivity_->plan && !std::isnan(sensitivity_->plan->targetDb)
                        ? std::optional(sensitivity_->plan->targetDb)
                        : std::nullopt;
  if (reportsWhatIf_ && whatIf_) request.whatIf = {whatIf_->tensor, ownSchemes_};
  return opened;
}

Results Analyses::known() const {
  if (documents_.stored()) return resultsOf(documents_.stored());
  return {.comparison = documents_.comparison(),
          .sensitivity = sensitivity_,
          .whatIf = whatIf_,
          .coverage = coverage_,
          .checkpoint = checkpoint_,
          .reopened = documents_.examining() ? nullptr : documents_.reopened()};
}

Results Analyses::asked() const {
  const Opened opened = request();
  Results results = known();
  if (opened.request.purpose == Purpose::Inspect) results.model = opened.mainModel();
  if (opened.request.target.empty()) results.coverage = nullptr;
  if (opened.request.checkpoint.empty() && opened.request.log.empty()) results.checkpoint = nullptr;
  if (!opened.request.whatIf) results.whatIf = nullptr;
  return results;
}

bool Analyses::needsCoverage() const {
  return coverageStale_ && (coverageWanted_ || !documents_.target().empty());
}

void Analyses::resume() {
  if (coverageStale_) checkCoverage();
  if (checkpointStale_) checkCheckpoint();
}

void Analyses::wantCoverage(bool wanted) {
  coverageWanted_ = wanted;
  if (wanted && coverageStale_ && !jobs_.running(this, kCoverageLane)) checkCoverage();
}

void Analyses::checkCoverage() {
  const ModelPtr model = documents_.model(documents_.mainSide());
  jobs_.cancel(this, kCoverageLane);
  coverageStale_ = model != nullptr;
  if (!needsCoverage()) return;
  using Checked = std::pair<std::shared_ptr<const Coverage>, std::string>;
  const auto work = [model, target = documents_.target(), earlier = coverage_](Job& job) -> Checked {
    try {
      return {ql::checkCoverage(model, openTarget(target.empty() ? usualTargetOf(*model->file) : target), job,
                                earlier.get()),
              ""};
    } catch (const Error& error) {
      return {ql::checkCoverage(model, openTarget(usualTargetOf(*model->file)), job, earlier.get()),
              error.what()};
    }
  };
  jobs_.start(this, kCoverageLane, qtr("Checking coverage"), work, [this](const Checked& checked) {
    coverageStale_ = false;
    std::tie(coverage_, coverageProblem_) = checked;
    emit coverageChanged();
  });
}

bool Analyses::checkingCheckpoint() const { return checkpointStale_; }

void Analyses::checkCheckpoint() {
  jobs_.cancel(this, kCheckpointLane);
  checkpoint_ = nullptr;
  checkpointFailure_.clear();
  const Path source = documents_.stored() ? Path() : whatWantsVariables(documents_.shown());
  const bool given = !documents_.checkpoint().empty() || !documents_.log().empty();
  const ModelPtr& model = documents_.model(documents_.mainSide());
  checkpointStale_ = !source.empty() && (given || (model && model->file->format == Format::TensorFlow));
  emit checkpointChanged();
  if (!checkpointStale_) return;
  const auto work = [source, given, checkpoint = documents_.checkpoint()](Job& /*job*/) {
    const bool complete = given || TensorBundle::prefixesAt(source).size() == 1;
    return complete ? std::make_shared<const CheckpointCheck>(ql::checkCheckpoint(source, checkpoint))
                    : nullptr;
  };
  const auto finish = [this](const std::shared_ptr<const CheckpointCheck>& result, const QString& failure) {
    checkpointStale_ = false;
    checkpoint_ = result;
    checkpointFailure_ = failure;
    emit checkpointChanged();
  };
  jobs_.start(
      this, kCheckpointLane, qtr("Checking the checkpoint"), work,
      [finish](const auto& result) { finish(result, {}); },
      [finish](const QString& message) { finish(nullptr, message); });
}

void Analyses::followComparison() {
  if (comparison_ == documents_.comparison()) return;
  comparison_ = documents_.comparison();
  jobs_.cancel(this, kSensitivityLane);
  const auto& reopened = documents_.reopened();
  sensitivity_ = reopened && comparison_ == reopened->comparison ? reopened->saved.sensitivity : nullptr;
  partial_ = nullptr;
  emit sensitivityChanged();
  trySchemes(kNone);
}

bool Analyses::measuringSensitivity() const { return jobs_.running(this, kSensitivityLane); }

void Analyses::measureSensitivity(std::optional<double> reachDb, bool thorough) {
  Opened opened = documents_.shown();
  opened.request.reachDb = reachDb;
  opened.request.thorough = thorough;
  const auto work = [this, opened, comparison = comparison_,
                     known = thorough == thorough_ ? sensitivity_ : nullptr](Job& job) {
    return sensitivityFor(opened, *comparison, job, known, [this, &job](const SensitivityPtr& partial) {
      job.post([this, partial] {
        partial_ = partial;
        emit sensitivityChanged();
      });
    });
  };
  jobs_.start(this, kSensitivityLane, qtr("Measuring sensitivity"), work,
              [this, thorough](const SensitivityPtr& result) {
                sensitivity_ = result;
                thorough_ = thorough;
                partial_ = nullptr;
                emit sensitivityChanged();
              });
}

bool Analyses::tryingSchemes() const { return jobs_.running(this, kWhatIfLane); }

void Analyses::trySchemes(int quantizer) {
  jobs_.cancel(this, kWhatIfLane);
  whatIf_ = nullptr;
  whatIfFailure_.clear();
  reportsWhatIf_ = false;
  if (quantizer != kNone) runWhatIf(quantizer, {});
  emit whatIfChanged();
}

void Analyses::tryScheme(const Alternative& scheme) {
  std::vector<Alternative> own = ownSchemes_;
  own.push_back(scheme);
  runWhatIf(whatIf_->quantizer, std::move(own));
}

void Analyses::runWhatIf(int quantizer, std::vector<Alternative> own) {
  const auto work = [opened = documents_.shown(), comparison = comparison_, quantizer, own](Job& job) {
    return whatIfFor(opened, *comparison, quantizer, own, job);
  };
  jobs_.start(
      this, kWhatIfLane, qtr("Trying other schemes"), work,
      [this, own = std::move(own)](const std::shared_ptr<const WhatIf>& result) {
        whatIf_ = result;
        ownSchemes_ = own;
        whatIfFailure_.clear();
        emit whatIfChanged();
      },
      [this](const QString& message) {
        whatIfFailure_ = message;
        emit whatIfChanged();
      });
}

void Analyses::reportWhatIf(bool reported) { reportsWhatIf_ = reported; }

}  // namespace ql
