#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "views/state/workspace.h"

class QWidget;

namespace ql {

/// A finding with its evidence, proof, advice and picture, and a link to its place.
QWidget* findingCard(Workspace& workspace, const Finding& finding);

}  // namespace ql
