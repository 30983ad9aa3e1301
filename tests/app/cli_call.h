#pragma once

#include <QProcess>

#include <functional>
#include <string>
#include <vector>

namespace ql {

struct Answer {
  int status;  ///< -1 after a crash.
  std::string out;
  std::string error;
};

/// Runs quantlens-cli. `prepare` runs in the new process, before the program starts.
inline Answer call(const std::vector<std::string>& arguments, const std::function<void()>& prepare = {}) {
  QStringList words;
  for (const std::string& argument : arguments) words << QString::fromStdString(argument);
  QProcess process;
  process.setChildProcessModifier(prepare);
  process.start(QUANTLENS_CLI, words);
  process.waitForFinished(-1);
  return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
          process.readAllStandardOutput().toStdString(), process.readAllStandardError().toStdString()};
}

inline bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace ql
