#pragma once

#include <QObject>

#include "core/request/results.h"

namespace ql {

class Documents;
class Jobs;

/// Owns what is computed besides the comparison. Pages ask for a part and show it; none holds one.
class Analyses : public QObject {
  Q_OBJECT

 public:
  Analyses(Jobs& jobs, Documents& documents);

  /// The request that the window stands for. It follows what the user chose, never which pages were seen.
  Opened request() const;
  /// For evaluate(), with request(): what need not be computed again.
  Results known() const;

  /// Those parts of known() that request() asks for. It tells at once which tables an export will have.
  Results asked() const;

  /// Null until it is wanted and done.
  const std::shared_ptr<const Coverage>& coverage() const { return coverage_; }
  /// Why coverage() is the default target's, and not that of the one asked for.
  const std::string& coverageProblem() const { return coverageProblem_; }
  /// It costs a run of the model, so it waits until someone looks or names a target.
  void wantCoverage(bool wanted);
  void checkCoverage();

  /// Null while it runs, and where a checkpoint or something that wants it is lacking.
  const std::shared_ptr<const CheckpointCheck>& checkpoint() const { return checkpoint_; }
  bool checkingCheckpoint() const;
  const QString& checkpointFailure() const { return checkpointFailure_; }

  /// The finished one, or else a state on the way; or null.
  std::shared_ptr<const Sensitivity> sensitivity() const { return partial_ ? partial_ : sensitivity_; }
  bool sensitivityIsFinished() const { return sensitivity_ && !partial_; }
  bool measuringSensitivity() const;
  void measureSensitivity(std::optional<double> reachDb, bool thorough);

  const std::shared_ptr<const WhatIf>& whatIf() const { return whatIf_; }
  const QString& whatIfFailure() const { return whatIfFailure_; }
  bool tryingSchemes() const;
  /// The usual ones, on a quantizer of the quantized model. kNone clears whatIf().
  void trySchemes(int quantizer);
  /// One more on whatIf()'s.
  void tryScheme(const Alternative& scheme);
  /// Makes whatIf() part of the request, or takes it out.
  void reportWhatIf(bool reported);
  bool reportsWhatIf() const { return reportsWhatIf_; }

  void hideSamplesInReports(bool hidden) { hidesSamples_ = hidden; }

  /// Does the work that leftIncomplete() told of.
  void resume();

 signals:
  void coverageChanged();
  void checkpointChanged();
  void sensitivityChanged();
  void whatIfChanged();
  /// Work that started by itself was cancelled.
  void leftIncomplete();

 private:
  bool needsCoverage() const;
  void checkCheckpoint();
  void followComparison();
  void runWhatIf(int quantizer, std::vector<Alternative> own);

  Jobs& jobs_;
  Documents& documents_;

  std::shared_ptr<const Coverage> coverage_;
  std::string coverageProblem_;
  bool coverageWanted_ = false;
  bool coverageStale_ = false;

  std::shared_ptr<const CheckpointCheck> checkpoint_;
  QString checkpointFailure_;
  bool checkpointStale_ = false;

  std::shared_ptr<const Comparison> comparison_;  ///< That the following belong to.
  std::shared_ptr<const Sensitivity> sensitivity_;
  std::shared_ptr<const Sensitivity> partial_;
  std::shared_ptr<const WhatIf> whatIf_;
  std::vector<Alternative> ownSchemes_;
  QString whatIfFailure_;
  bool reportsWhatIf_ = false;
  bool hidesSamples_ = false;
  bool thorough_ = false;  ///< Of sensitivity_.
};

}  // namespace ql
