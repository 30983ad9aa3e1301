#include "views/state/jobs.h"

#include <QPointer>
#include <QTimer>

#include <algorithm>
#include <chrono>

#include "core/base/error.h"
#include "core/base/failure_text.h"
#include "core/base/memory.h"
#include "views/theme/text.h"

namespace ql {

using Clock = std::chrono::steady_clock;

struct Jobs::Running {
  QPointer<QObject> owner;
  QString lane;
  QString title;

  mutable std::mutex mutex;
  ProgressReport report;
  Clock::time_point stageBegan;
  Clock::time_point lastStep;

  Job job{[this](const ProgressReport& latest) {
    const std::scoped_lock lock(mutex);
    lastStep = Clock::now();
    if (latest.done == 0 || latest.stage != report.stage) stageBegan = lastStep;
    report = latest;
  }};
  std::jthread thread;  // Last, so that it is joined before the rest goes.

  bool live() const { return !owner.isNull() && !job.cancelled(); }
  bool holds(const QObject* someOwner, const QString& someLane) const {
    return live() && owner == someOwner && lane == someLane;
  }
};

Jobs::Jobs() : ticker_(new QTimer(this)) {
  ticker_->setInterval(100);
  connect(ticker_, &QTimer::timeout, this, &Jobs::changed);
}

Jobs::~Jobs() {
  for (const auto& running : jobs_) running->job.cancel();
}

void Jobs::launch(QObject* owner, const QString& lane, const QString& title, Task task, OnFailure onFailure) {
  for (const auto& older : jobs_) {
    if (older->holds(owner, lane)) older->job.cancel();
  }
  if (!onFailure) onFailure = [this](const QString& message) { emit failed(message); };
  Running* running = jobs_.emplace_back(std::make_unique<Running>()).get();
  running->owner = owner;
  running->lane = lane;
  running->title = title;
  // Queued calls arrive in order, so each of these comes before the finish() that deletes `running`.
  running->job.post = [this, running](std::function<void()> deliver) {
    const auto ifLive = [running, deliver = std::move(deliver)] {
      if (running->live()) deliver();
    };
    QMetaObject::invokeMethod(this, ifLive, Qt::QueuedConnection);
  };
  running->thread = std::jthread([this, running, task = std::move(task), onFailure = std::move(onFailure)] {
    const Progress::Scope scope(running->job);
    std::function<void()> deliver = [] {};
    try {
      deliver = task(running->job);
    } catch (const Cancelled&) {
      running->job.cancel();
    } catch (const std::exception& error) {
      deliver = [onFailure, message = qs(failureTextOf(error))] { onFailure(message); };
    }
    QMetaObject::invokeMethod(
        this, [this, running, deliver] { finish(running, deliver); }, Qt::QueuedConnection);
  });
  ticker_->start();
  emit changed();
}

void Jobs::finish(const Running* job, const std::function<void()>& deliver) {
  const bool live = job->live();
  jobs_.remove_if([job](const auto& running) { return running.get() == job; });
  if (live) deliver();
  if (!busy()) ticker_->stop();
  emit changed();
}

void Jobs::cancel(const QObject* owner, const QString& lane) {
  for (const auto& running : jobs_) {
    if (running->holds(owner, lane)) running->job.cancel();
  }
}

void Jobs::cancelAll() {
  std::vector<const QObject*> owners;
  for (const auto& running : jobs_) {
    if (running->live()) owners.push_back(running->owner);
    running->job.cancel();
  }
  for (const QObject* owner : owners) emit interrupted(owner);
  emit cancelled();
  emit changed();
}

void Jobs::discard(std::shared_ptr<const void> garbage) {
  constexpr int kMillisecondsToLetGo = 200;
  QTimer::singleShot(kMillisecondsToLetGo, this, [this, garbage = std::move(garbage)]() mutable {
    sweeper_ = std::jthread([last = std::move(garbage)]() mutable {
      last.reset();
      releaseSpareMemory();
    });
  });
}

bool Jobs::running(const QObject* owner, const QString& lane) const {
  return std::ranges::any_of(jobs_, [&](const auto& running) { return running->holds(owner, lane); });
}

bool Jobs::running(const QObject* owner) const {
  return std::ranges::any_of(jobs_,
                             [&](const auto& running) { return running->live() && running->owner == owner; });
}

bool Jobs::busy() const { return std::ranges::any_of(jobs_, &Running::live); }

std::optional<JobStatus> Jobs::status() const {
  const auto oldest = std::ranges::find_if(jobs_, &Running::live);
  if (oldest == jobs_.end()) return std::nullopt;
  const Running& running = **oldest;
  const std::scoped_lock lock(running.mutex);
  JobStatus status{.title = running.title, .report = running.report};
  const double spent = std::chrono::duration<double>(running.lastStep - running.stageBegan).count();
  constexpr double kSecondsToJudgeBy = 0.3;
  if (status.report.done > 0 && status.report.total > status.report.done && spent > kSecondsToJudgeBy) {
    status.secondsLeft = spent * (status.report.total - status.report.done) / status.report.done;
  }
  return status;
}

}  // namespace ql
