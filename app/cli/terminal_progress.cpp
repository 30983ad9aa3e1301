#include "app/cli/terminal_progress.h"

#include <unistd.h>

#include <iostream>

#include "core/report/escape.h"

namespace ql {

namespace {

bool hasTerminal() {
  static const bool kHasTerminal = isatty(STDERR_FILENO) != 0;
  return kHasTerminal;
}

}  // namespace

void clearTerminalProgress() {
  if (hasTerminal()) std::cerr << "\r\033[K";
}

void showProgressOnTerminal(const ProgressReport& report) {
  // The steps within an item change nothing that is shown, and a large graph has very many.
  if (!hasTerminal() || report.done % report.stepsPerItem != 0) return;
  clearTerminalProgress();
  std::cerr << escapeForTerminal(report.stage);
  if (report.total > 0) std::cerr << ' ' << report.itemsDone() << '/' << report.items();
}

}  // namespace ql
