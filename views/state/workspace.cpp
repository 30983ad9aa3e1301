#include "views/state/workspace.h"
#include <algorithm>
#include "core/repair/repair.h"

namespace ql {

Workspace::Workspace() {
  connect(&analyses, &Analyses::leftIncomplete, this, &Workspace::leftIncomplete);
  connect(this, &Workspace::resumeRequested, &analyses, &Analyses::resume);
}

void Workspace::resumeWith(QObject* owner, const std::function<void()>& restart) {
  const auto pending = std::make_shared<bool>(false);
  connect(&jobs, &Jobs::interrupted, owner, [this, owner, pending](const QObject* interrupted) {
    if (interrupted != owner) return;
    *pending = true;
    emit leftIncomplete();
  });
  connect(this, &Workspace::resumeRequested, owner, [pending, restart] {
    if (std::exchange(*pending, false)) restart();
  });
}

bool Workspace::isSaved(const void* result) const {
  return std::ranges::any_of(saved_, [&](const auto& each) { return each.lock().get() == result; });
}

bool Workspace::hasUnsavedRepair() const {
  return repairing.outcome() && !repairing.outcome()->foundNothing() && !isSaved(repairing.outcome().get());
}

bool Workspace::hasUnsavedComparison() const {
  const auto& comparison = documents.wholeComparison();
  return comparison && !documents.reopened() && !comparison->inputsGenerated &&
         documents.inputs().path != exampleRequest().inputs->path && !isSaved(comparison.get());
}

}  // namespace ql
