#pragma once

#include <QObject>

#include "core/request/results.h"

namespace ql {

class Documents;
class Jobs;

/// Owns the repair of what is open: its settings, the search while it runs, and what came of it.
class Repairing : public QObject {
  Q_OBJECT

 public:
  Repairing(Jobs& jobs, Documents& documents);

  bool running() const;
  bool stopping() const { return running() && *stop_; }
  /// Null until a search has ended.
  const std::shared_ptr<const repair::Outcome>& outcome() const { return results_.repair; }
  /// Of outcome(), as the command gives them.
  const Results& results() const { return results_; }
  const QString& failure() const { return failure_; }

  const std::set<FixKind>& without() const { return settings_.without; }
  void setMaxBytes(std::int64_t bytes) { settings_.maxBytes = bytes; }

  /// Searches for fixes.
  void start(std::set<FixKind> without);
  /// Applies just these.
  void apply(Fixes fixes);
  bool canApply(const Fixes& fixes) const;
  bool applied() const { return !settings_.only.empty(); }
  /// The search ends with the best that it has.
  void stop();

 signals:
  void changed();

 private:
  void run();
  void forgetIfOutdated();

  Jobs& jobs_;
  Documents& documents_;
  RepairRequest settings_;
  std::shared_ptr<std::atomic<bool>> stop_;
  /// What the repair belongs to.
  std::tuple<ModelPtr, ModelPtr, InputOptions, std::optional<TaskKind>> subject_;
  Results results_;
  QString failure_;
};

}  // namespace ql
