#include "views/state/workspace.h"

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

}  // namespace ql
