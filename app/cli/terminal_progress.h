#pragma once

#include "core/base/progress.h"

namespace ql {

/// One line on stderr that rewrites itself. Nothing when stderr is not a terminal.
void showProgressOnTerminal(const ProgressReport& report);
void clearTerminalProgress();

}  // namespace ql
