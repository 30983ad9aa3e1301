#include "views/state/documents.h"

#include "core/formats/samples/single_sample.h"
#include "core/request/results.h"
#include "core/request/saved/reopen.h"
#include "views/state/jobs.h"
#include "views/theme/text.h"

namespace ql {
namespace {

constexpr const char* kOpening = "open";
constexpr const char* kComparing = "compare";

}  // namespace

Documents::Documents(Jobs& jobs) : jobs_(jobs) {
  // Pages may start work on comparisonChanged(), so cancelling their own must not bring it about.
  connect(&jobs, &Jobs::interrupted, this, [this](const QObject* owner) {
    if (owner != this) return;
    openNext({});
    replaced_.reset();
    abandonComparison();
  });
}

std::string Documents::titleOf(Side side) const {
  const ModelPtr& other = model(opposite(side)) ? model(opposite(side)) : model(side);
  return nameApartFrom(model(side)->file->path, other->file->path);
}

std::vector<Path> Documents::paths() const {
  std::vector<Path> all = opened_.request.paths();
  for (const Side side : kSides) {
    if (stored()) all.push_back(reopened_->saved.models[side].path);
    if (!model(side)) continue;
    const Model& file = *model(side)->file;
    for (const std::string& name : file.companionFiles) all.push_back(folderOf(file.path) + '/' + name);
  }
  return all;
}

std::shared_ptr<const Reopened> Documents::stored() const {
  return reopened_ && !reopened_->withModels ? reopened_ : nullptr;
}

bool Documents::comparing() const { return jobs_.running(this, kComparing); }

Opened Documents::withSettings(Opened opened) const {
  if (stored()) return reopened_->opened;
  opened.request.target = target_;
  opened.request.checkpoint = checkpoint();
  opened.request.log = log();
  return opened;
}

void Documents::open(OpenRequest request) {
  if (jobs_.running(this, kOpening) && !request.replaceAll) return waiting_.push_back(std::move(request));
  waiting_.clear();
  jobs_.start(
      this, kOpening, qtr("Opening files"),
      [request = std::move(request), current = OpenFiles{opened_, reopened_}](Job& job) {
        return carryOut(request, current, job);
      },
      [this](const OpenFiles& files) { finishOpening(files); },
      [this](const QString& message) {
        unsaid_ = message;
        openNext(std::exchange(waiting_, {}));
      });
}

void Documents::finishOpening(const OpenFiles& files) {
  std::vector<OpenRequest> waiting = std::exchange(waiting_, {});
  adopt(files);
  emit opened();
  if (!files.notice.empty()) emit noticed(qs(files.notice));
  openNext(std::move(waiting));
}

void Documents::openNext(std::vector<OpenRequest> waiting) {
  // A failure is said last, since each success clears the window's message.
  if (waiting.empty() && !unsaid_.isEmpty()) emit failed(std::exchange(unsaid_, {}));
  for (OpenRequest& request : waiting) open(std::move(request));
}

void Documents::adopt(OpenFiles files) {
  jobs_.cancel(this, kOpening);  // It started from what is being replaced.
  const Opened before = std::exchange(opened_, std::move(files.opened));
  opened_.request.target.clear();
  const bool newModels = models() != before.models() || files.reopened || stored();
  if (newModels) {
    jobs_.cancel(this, kComparing);
    jobs_.discard(std::make_shared<std::pair<Opened, Compared>>(before, std::exchange(whole_, {})));
    shown_ = {};
    replaced_.reset();
    reopened_ = files.reopened;
    failure_.clear();
    emit modelsChanged();
  }
  if (checkpoint() != before.request.checkpoint || log() != before.request.log) emit checkpointChanged();
  if (files.reopened) setTarget(files.reopened->opened.request.target);
  if (files.reopened && files.reopened->withModels) {
    shown_ = whole_ = {opened_, reopened_->comparison};
    emit comparisonChanged();
  } else if (newModels || files.newInputs) {
    compareAll(opened_.samples != nullptr);
  }
}

void Documents::compare() { compareAll(false); }

void Documents::findCauses() {
  opened_.request.subset = whole_.opened.request.subset;
  compare();
}

void Documents::compareAll(bool inputsAreOpen) {
  failure_.clear();
  if (!hasPair()) return emit comparisonChanged();
  const auto open = [opened = opened_, inputsAreOpen](Progress& progress) {
    return inputsAreOpen ? opened : openRequest(opened.request, progress, opened.sources);
  };
  startComparing(
      open,
      [this](const Compared& result) {
        shown_ = whole_ = result;
        reopened_ = nullptr;
      },
      true);
}

void Documents::showFirstFigures(Opened opened, std::shared_ptr<const Comparison> partial) {
  if (!replaced_) replaced_ = {whole_, shown_, reopened_};
  const std::int64_t all = opened.samples->size();
  opened.request.figuresOnly = true;
  opened.request.device = {};
  opened.dump = nullptr;
  if (const std::int64_t measured = std::ssize(partial->samples); measured < all) {
    opened.request.subset.first = measured;
    opened.samples = firstSamples(opened.samples, measured);
  }
  shown_ = whole_ = {std::move(opened), std::move(partial), all};
  reopened_ = nullptr;
  emit comparisonChanged();
}

void Documents::takeUpWholeRequest() {
  const Request& request = whole_.opened.request;
  opened_.request.task = request.task;
  opened_.request.inputs = request.inputs;
  // A run that was stopped is not meant to stop there again, and has not reached its device.
  if (whole_.allSamples > 0) return;
  opened_.request.device = request.device;
  opened_.request.subset = request.subset;
}

void Documents::examine(std::int64_t sample) {
  takeUpWholeRequest();  // This replaces any comparison on newer inputs.
  replaced_.reset();
  Opened one = whole_.opened;
  one.request.figuresOnly = false;
  one.firstSample += sample;
  one.request.subset.only = one.samples->nameOf(sample);
  one.samples = singleSample(one.samples, sample);
  startComparing([one](Progress& /*progress*/) { return one; },
                 [this](const Compared& result) { shown_ = result; }, false);
}

void Documents::startComparing(std::function<Opened(Progress&)> open,
                               std::function<void(const Compared&)> done, bool showsFirstFigures) {
  jobs_.start(
      this, kComparing, qtr("Comparing"),
      [this, open = std::move(open), showsFirstFigures](Job& job) {
        const Opened opened = open(job);
        const OnPartialComparison show = [&](const std::shared_ptr<const Comparison>& partial) {
          job.post([this, opened, partial] { showFirstFigures(opened, partial); });
        };
        return Compared{opened, comparisonFor(opened, job, showsFirstFigures ? show : OnPartialComparison())};
      },
      [this, done = std::move(done)](const Compared& result) {
        replaced_.reset();
        done(result);
        emit comparisonChanged();
      },
      [this](const QString& message) {
        if (const auto earlier = std::exchange(replaced_, std::nullopt))
          std::tie(whole_, shown_, reopened_) = std::tie(earlier->whole, earlier->shown, earlier->reopened);
        if (!comparison()) failure_ = message;
        abandonComparison();
        emit failed(message);
      });
  emit comparisonChanged();
}

void Documents::showAllSamples() {
  shown_ = whole_;
  emit comparisonChanged();
}

void Documents::abandonComparison() {
  if (comparison()) takeUpWholeRequest();
  emit comparisonChanged();
}

void Documents::setModels(const Sided<ModelPtr>& models) {
  Sided<ModelSource> sources;
  for (const Side side : kSides) {
    if (models[side])
      sources[side] = {.file = models[side]->file, .model = models[side], .choices = choices()};
  }
  setSources(sources);
}

void Documents::setSources(const Sided<ModelSource>& sources) {
  Request request = requestOn(sources, opened_.request);
  request.variables.reset();
  request.device = {.python = request.device.python};
  adopt({.opened = {std::move(request), sources}});
}

void Documents::setTarget(const std::string& target) {
  if (std::exchange(target_, target) != target) emit targetChanged();
}

void Documents::setTask(std::optional<TaskKind> task) {
  if (std::exchange(opened_.request.task, task) != task) compare();
}

void Documents::reload() {
  if (stored()) return open({.unsorted = {reopened_->path}, .replaceAll = true});
  const Request& request = opened_.request;
  open({.models = request.models,
        .inputs = inputs(),
        .checkpoint = checkpoint(),
        .log = log(),
        .subset = request.subset,
        .task = request.task,
        .device = request.device});
}

void Documents::swap() {
  if (canSwap()) setSources({opened_.sources.quantized, opened_.sources.reference});
}

void Documents::close(Side side) {
  Sided<ModelSource> rest = opened_.sources;
  rest[side] = {};
  if (rest.quantized.lacksGraph()) rest = {.reference = rest.reference};
  setSources(rest);
}

void Documents::closeAll() { adopt({}); }

}  // namespace ql
