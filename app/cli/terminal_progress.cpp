#include "app/cli/terminal_progress.h"

#include <unistd.h>

#include <iostream>

#include "core/report/escape.h"

namespace ql {

void clearTerminalProgress() {
  if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\033[K";
}

void showProgressOnTerminal(const ProgressReport& report) {
  if (isatty(STDERR_FILENO) == 0) return;
  clearTerminalProgress();
  std::cerr << escapeForTerminal(report.stage);
  if (report.total > 0) std::cerr << ' ' << report.itemsDone() << '/' << report.items();
}

}  // namespace ql
