#pragma once

#include <QObject>
#include <QString>

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <thread>

#include "core/base/progress.h"

class QTimer;

namespace ql {

/// What a job's work is handed. Work that only reports progress can take it as a Progress.
class Job : public Progress {
 public:
  using Progress::Progress;
  /// Runs `deliver` on the GUI thread unless the job is void by then: for results that come in parts.
  std::function<void(std::function<void()> deliver)> post;
};

struct JobStatus {
  QString title;
  ProgressReport report;
  std::optional<double> secondsLeft;
};

/// Runs all work that does not belong on the GUI thread. Only that thread calls it.
class Jobs : public QObject {
  Q_OBJECT

 public:
  using OnFailure = std::function<void(const QString& message)>;

  Jobs();
  /// Cancels everything and waits for it.
  ~Jobs() override;

  /// Runs `work(Job&)` on a thread of its own, then `done(result)` here. `work` must hold copies of all
  /// that it reads. A job is void, and calls nothing, once it is cancelled, `owner` is gone, or a newer
  /// one has the same owner and `lane`. Without `onFailure`, an exception ends up in failed().
  template <class Work, class Done>
  void start(QObject* owner, const QString& lane, const QString& title, Work work, Done done,
             OnFailure onFailure = {}) {
    launch(
        owner, lane, title,
        [work = std::move(work), done = std::move(done)](Job& job) -> std::function<void()> {
          return [result = work(job), done] { done(result); };
        },
        std::move(onFailure));
  }
  void cancel(const QObject* owner, const QString& lane);
  /// What the user's Cancel does.
  void cancelAll();
  /// Frees it on another thread, once the pages have let go of it: for a large model that takes long.
  void discard(std::shared_ptr<const void> garbage);

  bool running(const QObject* owner, const QString& lane) const;
  bool running(const QObject* owner) const;
  bool busy() const;
  /// Of the oldest job that is not void.
  std::optional<JobStatus> status() const;

 signals:
  /// A job began or ended; and ten times a second in between.
  void changed();
  void failed(const QString& message);
  /// In cancelAll(), for the owner of each job that it stops.
  void interrupted(const QObject* owner);
  /// After cancelAll().
  void cancelled();

 private:
  struct Running;
  using Task = std::function<std::function<void()>(Job&)>;
  void launch(QObject* owner, const QString& lane, const QString& title, Task task, OnFailure onFailure);
  void finish(const Running* job, const std::function<void()>& deliver);

  std::list<std::unique_ptr<Running>> jobs_;
  QTimer* ticker_;
  std::jthread sweeper_;
};

}  // namespace ql
