#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "views/state/workspace.h"

class QWidget;

namespace ql {

/// What is wrong with a checkpoint, why, and what to do.
QWidget* checkpointCard(Workspace& workspace, const std::shared_ptr<const CheckpointCheck>& check);

}  // namespace ql
