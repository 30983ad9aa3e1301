#include "views/state/documents.h"

#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/pair_samples.h"
#include "core/formats/samples/single_sample.h"
#include "core/request/saved/reopen.h"
#include "views/state/jobs.h"
#include "views/state/opening.h"
#include "views/theme/text.h"

namespace ql {
namespace {

constexpr const char* kOpening = "open";
constexpr const char* kComparing = "compare";

}  // namespace

OpenRequest exampleRequest() {
  return {.models = {":/example/float.onnx", ":/example/quantized.onnx"},
          .inputs = InputOptions{.path = ":/example/inputs.npz"},
          .replaceAll = true};
}

OpenRequest rerunRequest(const Reopened& reopened) {
  const SavedComparison& saved = reopened.saved;
  return {.models = {saved.models.reference.path, saved.models.quantized.path},
          .inputs = saved.settings.inputs,
          .checkpoint = saved.settings.checkpoint,
          .preparationChosen = true,
          .replaceAll = true,
          .subset = saved.settings.subset,
          .choices = saved.settings.choices};
}

InputOptions withPath(InputOptions options, const Path& path) {
  if (!options.path.empty() && options.path != path) options.labels.clear();
  options.path = path;
  return options;
}

Documents::Documents(Jobs& jobs) : jobs_(jobs) {
  // Pages may start work on comparisonChanged(), so cancelling their own must not bring it about.
  connect(&jobs, &Jobs::interrupted, this, [this](const QObject* owner) {
    if (owner != this) return;
    openNext({});
    abandonComparison();
  });
}

std::vector<Path> Documents::paths() const {
  std::vector<Path> all{inputs().path, inputs().labels, checkpoint(), log()};
  for (const Side side : kSides) {
    if (stored()) all.push_back(stored()->saved.models[side].path);
    if (!model(side)) continue;
    const Model& file = *model(side)->file;
    all.push_back(file.path);
    for (const std::string& name : externalDataOf(file)) all.push_back(folderOf(file.path) + '/' + name);
  }
  std::erase(all, Path());
  return all;
}

bool Documents::comparing() const { return jobs_.running(this, kComparing); }

PairSettings Documents::comparedSettings() const {
  return {comparedInputs_, comparedSubset_, choices(), checkpoint(), target_};
}

Stamps Documents::stamps() const {
  Stamps all = whole_ ? inputStamps_ : Stamps();
  for (const auto& [model, stamps] : files_.stamps) all.insert(all.end(), stamps.begin(), stamps.end());
  return all;
}

SensitivityPtr Documents::savedSensitivity() const {
  return reopened_ && comparison_ == reopened_->comparison ? reopened_->saved.sensitivity : nullptr;
}

void Documents::open(OpenRequest request) {
  if (jobs_.running(this, kOpening) && !request.replaceAll) return waiting_.push_back(std::move(request));
  waiting_.clear();
  jobs_.start(
      this, kOpening, qtr("Opening files"),
      [request = std::move(request), current = files_](Job& job) { return carryOut(request, current, job); },
      [this](const Opened& result) { finishOpening(result); },
      [this](const QString& message) {
        unsaid_ = message;
        openNext(std::exchange(waiting_, {}));
      });
}

void Documents::finishOpening(const Opened& result) {
  std::vector<OpenRequest> waiting = std::exchange(waiting_, {});
  adopt(result);
  emit opened();
  if (result.imagesGuessed) emit imagesGuessed();
  if (!result.notice.empty()) emit noticed(qs(result.notice));
  openNext(std::move(waiting));
}

void Documents::openNext(std::vector<OpenRequest> waiting) {
  // A failure is said last, since each success clears the window's message.
  if (waiting.empty() && !unsaid_.isEmpty()) emit failed(std::exchange(unsaid_, {}));
  for (OpenRequest& request : waiting) open(std::move(request));
}

void Documents::adopt(Opened opened) {
  jobs_.cancel(this, kOpening);  // It started from what is being replaced.
  const OpenFiles before = std::exchange(files_, std::move(opened.files));
  std::erase_if(files_.stamps, [this](const auto& entry) {
    return entry.first != model(Side::Reference) && entry.first != model(Side::Quantized);
  });
  const bool newModels = files_.models != before.models || files_.stored != before.stored;
  if (newModels) {
    jobs_.cancel(this, kComparing);
    jobs_.discard(std::make_shared<std::pair<OpenFiles, std::shared_ptr<const Comparison>>>(before, whole_));
    comparison_ = whole_ = nullptr;
    samples_ = allSamples_ = nullptr;
    reopened_ = opened.reopened;
    failure_.clear();
    emit modelsChanged();
  }
  if (files_.checkpoint != before.checkpoint || files_.log != before.log) emit checkpointChanged();
  if (opened.reopened) setTarget(opened.reopened->saved.settings.target);
  if (opened.reopened && opened.reopened->withModels) {
    comparison_ = whole_ = reopened_->comparison;
    samples_ = allSamples_ = reopened_->samples;
    comparedInputs_ = files_.inputs;
    comparedSubset_ = files_.subset;
    inputStamps_.clear();
    emit comparisonChanged();
  } else if (newModels || opened.samples || files_.inputs != before.inputs ||
             files_.subset != before.subset) {
    compareOn(std::move(opened.samples));
  }
}

void Documents::compare() { compareOn(nullptr); }

void Documents::compareOn(std::shared_ptr<const Samples> samples) {
  failure_.clear();
  if (hasPair()) {
    jobs_.start(
        this, kComparing, qtr("Comparing"),
        [files = files_, given = std::move(samples)](Job& job) {
          Stamps stamps;
          stampInputs(files.inputs, stamps);
          auto used = subsetOf(given ? given : openSamples(files.inputs, files.models), files.subset);
          return std::tuple(compareModels(files.models, *used, {}, job), used, stamps);
        },
        [this](const auto& result) {
          std::tie(whole_, allSamples_, inputStamps_) = result;
          comparison_ = whole_;
          samples_ = allSamples_;
          comparedInputs_ = files_.inputs;
          comparedSubset_ = files_.subset;
          reopened_ = nullptr;
          emit comparisonChanged();
        },
        [this](const QString& message) {
          if (!comparison_) failure_ = message;
          abandonComparison();
          emit failed(message);
        });
  }
  emit comparisonChanged();
}

void Documents::examine(std::int64_t sample) {
  files_.inputs = comparedInputs_;  // This replaces any comparison on newer inputs.
  files_.subset = comparedSubset_;
  const auto one = singleSample(allSamples_, sample);
  jobs_.start(
      this, kComparing, qtr("Comparing"),
      [pair = models(), one](Job& job) { return compareModels(pair, *one, {}, job); },
      [this, one](const auto& result) {
        comparison_ = result;
        samples_ = one;
        emit comparisonChanged();
      },
      [this](const QString& message) {
        abandonComparison();
        emit failed(message);
      });
  emit comparisonChanged();
}

void Documents::showAllSamples() {
  comparison_ = whole_;
  samples_ = allSamples_;
  emit comparisonChanged();
}

void Documents::abandonComparison() {
  if (comparison_) {
    files_.inputs = comparedInputs_;
    files_.subset = comparedSubset_;
  }
  emit comparisonChanged();
}

void Documents::setModels(const Sided<ModelPtr>& models) {
  OpenFiles files = files_;
  files.models = models;
  files.stored = nullptr;
  adopt({std::move(files)});
}

void Documents::setTarget(const std::string& target) {
  if (std::exchange(target_, target) != target) emit targetChanged();
}

void Documents::reload() {
  if (stored()) return open({.unsorted = {stored()->path}, .replaceAll = true});
  OpenRequest request{.inputs = inputs(), .checkpoint = checkpoint(), .log = log(), .subset = files_.subset};
  for (const Side side : kSides) {
    if (model(side)) request.models[side] = model(side)->file->path;
  }
  open(std::move(request));
}

void Documents::swap() { setModels({model(Side::Quantized), model(Side::Reference)}); }

void Documents::close(Side side) {
  Sided<ModelPtr> rest = models();
  rest[side] = nullptr;
  setModels(rest);
}

void Documents::closeAll() { adopt(Opened()); }

}  // namespace ql
