#include "core/analysis/runtimes/python_child.h"

#include <QElapsedTimer>
#include <QProcess>
#include <QTemporaryDir>
#include <nlohmann/json.hpp>

#include "core/analysis/runtimes/runtime_run.h"
#include "core/base/error.h"

namespace ql {
namespace {

constexpr std::int64_t kDefaultTimeoutSeconds = 300;
constexpr int kPollMilliseconds = 50;
constexpr int kKeptLogBytes = 4096;
/// The script prints it after each step. Whatever else a runtime prints is no sign of life.
constexpr char kStepMark = '\x06';

std::string lastLineOf(const QByteArray& log) {
  const std::string line = log.trimmed().split('\n').last().trimmed().toStdString();
  return line.empty() ? line : ": " + line;
}

}  // namespace

#ifdef _WIN32
constexpr const char* kUsualPython = "python";  // There python3 only opens the Store.
#else
constexpr const char* kUsualPython = "python3";
#endif

PythonChild::PythonChild(const DeviceChoice& choice)
    : program_(choice.python.empty() ? qEnvironmentVariable("QUANTLENS_PYTHON", kUsualPython).toStdString()
                                     : choice.python),
      timeout_(choice.timeout > 0 ? choice.timeout : kDefaultTimeoutSeconds),
      folder_(std::make_unique<QTemporaryDir>()) {
  require(folder_->isValid(), "no temporary folder could be made: {}", folder_->errorString().toStdString());
  writeFileAtomically(pathOf("run_model.py"), readFile(":/runtimes/run_model.py").text());
}

PythonChild::~PythonChild() = default;

Path PythonChild::pathOf(const std::string& name) const {
  return folder_->filePath(QString::fromStdString(name)).toStdString();
}

nlohmann::json PythonChild::ask(const nlohmann::json& job, Progress& progress) const {
  const Path answer = pathOf("answer.json");
  QFile::remove(QString::fromStdString(answer));
  writeFileAtomically(pathOf("job.json"), job.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  QProcess child;
  child.setStandardInputFile(QProcess::nullDevice());
  child.start(QString::fromStdString(program_), {QString::fromStdString(pathOf("run_model.py"))});
  require(child.waitForStarted(), "{} could not be started. Name your Python with --python", program_);
  QByteArray log;
  QElapsedTimer silence;
  silence.start();
  try {
    for (bool running = true; running;) {
      running = !child.waitForFinished(kPollMilliseconds) && child.state() != QProcess::NotRunning;
      log = (log + child.readAllStandardError()).right(kKeptLogBytes);
      const std::int64_t steps = child.readAllStandardOutput().count(kStepMark);
      if (steps > 0) silence.restart();
      progress.advance(steps);
      require(!running || silence.elapsed() / 1000 < timeout_,
              "it hung for {} s, and was stopped. --timeout gives it longer", timeout_);
    }
  } catch (...) {
    child.kill();
    child.waitForFinished();
    throw;
  }
  require(child.exitStatus() == QProcess::NormalExit, "it crashed{}", lastLineOf(log));
  require(child.exitCode() == 0 && QFile::exists(QString::fromStdString(answer)),
          "{} ended with status {} and no answer{}", program_, child.exitCode(), lastLineOf(log));
  nlohmann::json result = nlohmann::json::parse(readFile(answer).text(), nullptr, false);
  require(result.is_object(), "its answer is damaged");
  if (result.contains("missing"))
    fail("{} has no package {}. Install it with pip, or name another Python with --python", program_,
         result.value("missing", ""));
  if (result.contains("error")) throw Error(result.value("error", ""));
  return result;
}

std::map<std::string, std::string> findInstalledRuntimes(const DeviceChoice& choice, Progress& progress) {
  return PythonChild(choice).ask({{"stage", "list"}}, progress).get<std::map<std::string, std::string>>();
}

}  // namespace ql
