#pragma once

#include "views/state/analyses.h"
#include "views/state/documents.h"
#include "views/state/jobs.h"
#include "views/state/repairing.h"
#include "views/state/selection.h"

namespace ql {

/// All that one window knows. Pages watch this, and never each other.
class Workspace : public QObject {
  Q_OBJECT

 public:
  Workspace();

  Jobs jobs;
  Documents documents{jobs};
  Analyses analyses{jobs, documents};
  Repairing repairing{jobs, documents};
  Selection selection{documents};
  QObject saving;  ///< Owns the jobs that write files, which closing the window waits for.

  /// By the key in pageTable().
  void showPage(const QString& key) { emit pageRequested(key); }
  /// Selects a place and shows it in the graphs.
  void reveal(const Place& place) {
    selection.select(place);
    showPage("graphs");
  }
  void revealLayer(int layer) {
    selection.selectLayer(layer);
    showPage("graphs");
  }
  /// Starts a repair with just these fixes, and shows it.
  void tryFixes(Fixes fixes) {
    repairing.apply(std::move(fixes));
    showPage("repair");
  }

  /// The user has a file with that comparison or repair.
  void noteSaved(const std::shared_ptr<const void>& result) { saved_.emplace_back(result); }
  bool hasUnsavedRepair() const;
  /// One that was run on the user's own inputs.
  bool hasUnsavedComparison() const;

  /// For work that a page starts by itself: once that is cancelled, the user needs a way to have it done.
  void resumeWith(QObject* owner, const std::function<void()>& restart);

 signals:
  /// Such work was cancelled.
  void leftIncomplete();
  void resumeRequested();
  void pageRequested(const QString& key);
  /// For the window to say.
  void succeeded(const QString& message);

 private:
  bool isSaved(const void* result) const;

  std::vector<std::weak_ptr<const void>> saved_;
};

}  // namespace ql
