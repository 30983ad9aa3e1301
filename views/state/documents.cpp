#include "views/state/documents.h"

#include "core/analysis/compare.h"
#include "core/analysis/pair_samples.h"
#include "core/formats/samples/single_sample.h"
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

InputOptions withPath(InputOptions options, const Path& path) {
  if (!options.path.empty() && options.path != path) options.labels.clear();
  options.path = path;
  return options;
}

Documents::Documents(Jobs& jobs) : jobs_(jobs) {
  connect(&jobs, &Jobs::cancelled, this, &Documents::abandonComparison);
}

std::vector<Path> Documents::paths() const {
  std::vector<Path> all{inputs().path, inputs().labels, checkpoint(), log()};
  for (const Side side : kSides) {
    if (model(side)) all.push_back(model(side)->file->path);
  }
  std::erase(all, Path());
  return all;
}

bool Documents::comparing() const { return jobs_.running(this, kComparing); }

void Documents::open(OpenRequest request) {
  jobs_.start(
      this, kOpening, qtr("Opening files"),
      [request = std::move(request), current = files_](Job& job) { return carryOut(request, current, job); },
      [this](const Opened& result) {
        adopt(result.files, result.samples);
        emit opened();
        if (result.imagesGuessed) emit imagesGuessed();
        if (!result.notice.empty()) emit noticed(qs(result.notice));
      },
      [this](const QString& message) { emit failed(message); });
}

void Documents::adopt(OpenFiles files, std::shared_ptr<const Samples> samples) {
  jobs_.cancel(this, kOpening);  // It started from what is being replaced.
  const OpenFiles before = std::exchange(files_, std::move(files));
  const bool newModels = files_.models != before.models;
  if (newModels) {
    jobs_.cancel(this, kComparing);
    comparison_ = whole_ = nullptr;
    samples_ = allSamples_ = nullptr;
    failure_.clear();
    emit modelsChanged();
  }
  if (files_.checkpoint != before.checkpoint || files_.log != before.log) emit checkpointChanged();
  if (newModels || samples || files_.inputs != before.inputs) compareOn(std::move(samples));
}

void Documents::compare() { compareOn(nullptr); }

void Documents::compareOn(std::shared_ptr<const Samples> samples) {
  failure_.clear();
  if (hasPair()) {
    jobs_.start(
        this, kComparing, qtr("Comparing"),
        [files = files_, given = std::move(samples)](Job& job) {
          auto used = given ? given : openSamples(files.inputs, files.models);
          return std::pair(compareModels(files.models, *used, {}, job), used);
        },
        [this](const auto& result) {
          std::tie(comparison_, samples_) = std::tie(whole_, allSamples_) = result;
          comparedInputs_ = files_.inputs;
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
  if (comparison_) files_.inputs = comparedInputs_;
  emit comparisonChanged();
}

void Documents::setModels(const Sided<ModelPtr>& models) {
  OpenFiles files = files_;
  files.models = models;
  adopt(std::move(files));
}

void Documents::setTarget(const std::string& target) {
  if (std::exchange(target_, target) != target) emit targetChanged();
}

void Documents::reload() {
  OpenRequest request{.inputs = inputs(), .checkpoint = checkpoint(), .log = log()};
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

void Documents::closeAll() { adopt({}); }

}  // namespace ql
