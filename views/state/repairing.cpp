#include "views/state/repairing.h"

#include <QFileInfo>

#include "core/repair/repair.h"
#include "views/state/documents.h"
#include "views/state/jobs.h"
#include "views/theme/text.h"

namespace ql {
namespace {

constexpr const char* kRepairLane = "repair";

Path outputNameFor(const Opened& opened) {
  const Request& request = opened.request;
  const Model& file = *opened.mainModel()->file;
  const QFileInfo model(qs(file.sideFile.empty() ? file.path : file.sideFile));
  return (model.completeBaseName() + (request.hasPair() ? "-repaired." : "-int8.") + model.suffix())
      .toStdString();
}

}  // namespace

Repairing::Repairing(Jobs& jobs, Documents& documents) : jobs_(jobs), documents_(documents) {
  for (const auto signal : {&Documents::modelsChanged, &Documents::comparisonChanged, &Documents::opened})
    connect(&documents, signal, this, &Repairing::forgetIfOutdated);
}

bool Repairing::running() const { return jobs_.running(this, kRepairLane); }

void Repairing::forgetIfOutdated() {
  const decltype(subject_) subject(documents_.model(Side::Reference), documents_.model(Side::Quantized),
                                   documents_.inputs(), documents_.whole().request.task);
  if (subject == subject_) return;
  subject_ = subject;
  jobs_.cancel(this, kRepairLane);
  results_ = {};
  failure_.clear();
  settings_.without.clear();
  settings_.only.clear();
  emit changed();
}

void Repairing::start(std::set<FixKind> without) {
  settings_.without = std::move(without);
  settings_.only.clear();
  run();
}

void Repairing::apply(Fixes fixes) {
  settings_.without.clear();
  settings_.only = std::move(fixes);
  run();
}

bool Repairing::canApply(const Fixes& fixes) const {
  return documents_.comparison() && !documents_.isOfDump() &&
         repair::canWrite(fixes, *documents_.model(Side::Quantized)->file);
}

void Repairing::run() {
  Opened opened = documents_.whole();
  const bool isDiagnosed = !std::exchange(opened.request.figuresOnly, false);
  settings_.output = outputNameFor(opened);
  opened.request.purpose = Purpose::Repair;
  opened.request.device = {};
  opened.request.repair = settings_;
  stop_ = std::make_shared<std::atomic<bool>>(false);
  const auto work = [opened, comparison = isDiagnosed ? documents_.wholeComparison() : nullptr,
                     stop = stop_](Job& job) {
    // One model alone has no samples until something is to be run.
    const Opened ready = opened.samples ? opened : openRequest(opened.request, job, opened.sources);
    return evaluate(ready, job, {.repair = repairFor(ready, job, comparison, stop)});
  };
  const auto finish = [this](Results results, const QString& failure) {
    results_ = std::move(results);
    failure_ = failure;
    emit changed();
  };
  jobs_.start(
      this, kRepairLane, qtr("Repairing"), work, [finish](const Results& results) { finish(results, {}); },
      [finish](const QString& message) { finish({}, message); });
  failure_.clear();
  emit changed();
}

void Repairing::stop() {
  if (running()) *stop_ = true;
  emit changed();
}

}  // namespace ql
