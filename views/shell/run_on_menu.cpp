#include "views/shell/run_on_menu.h"

#include "core/analysis/runtimes/runtime_run.h"
#include "views/theme/text.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {

RunOnMenu::RunOnMenu(Workspace& workspace, QWidget* parent)
    : QMenu(qtr("&Run on"), parent), workspace_(workspace) {
  connect(this, &QMenu::aboutToShow, this, [this] {
    if (workspace_.documents.hasPair() && (searchedPython_ != python() || !versions_)) search();
    fill();
  });
}

Path RunOnMenu::python() const {
  return chosenPython_.empty() ? workspace_.documents.device().python : chosenPython_;
}

void RunOnMenu::search() {
  searchedPython_ = python();
  versions_.reset();
  using Versions = std::map<std::string, std::string>;
  const auto finish = [this](const Versions& versions, const QString& problem) {
    versions_ = versions;
    problem_ = problem;
    fill();
  };
  workspace_.jobs.start(
      this, "runtimes", qtr("Looking for runtimes"),
      [choice = DeviceChoice{.python = python()}](Job& job) { return findInstalledRuntimes(choice, job); },
      [finish](const Versions& versions) { finish(versions, {}); },
      [finish](const QString& message) { finish({}, message); });
}

void RunOnMenu::addDevice(QMenu* menu, const QString& text, const DeviceChoice& device) {
  QAction* action =
      menu->addAction(text, this, [this, device] { workspace_.documents.open({.device = device}); });
  action->setCheckable(true);
  const DeviceChoice& current = workspace_.documents.device();
  action->setChecked(device.on.empty() ? current.on.empty() : device == current);
}

void RunOnMenu::addRuntime(const Runtime& runtime) {
  const DeviceChoice usual{.on = runtime.key, .python = python()};
  const QString title = plainCaption(qs(runtime.title) + ' ' + qs(versions_->at(runtime.key)));
  addDevice(this, title, usual);
  DeviceChoice plain = usual;
  (runtime.format == Format::Onnx ? plain.optimization : plain.delegate) = "none";
  addDevice(this,
            runtime.format == Format::Onnx ? qtr("{}, without optimization", title)
                                           : qtr("{}, without XNNPACK", title),
            plain);
}

void RunOnMenu::fill() {
  clear();
  const ModelPtr& model = workspace_.documents.model(Side::Quantized);
  if (!workspace_.documents.hasPair()) return addAction(qtr("Open two models first"))->setEnabled(false);
  addDevice(this, qtr("No device"), {.python = python()});
  addSeparator();
  if (!versions_) addAction(qtr("Looking for runtimes"))->setEnabled(false);
  if (versions_ && !problem_.isEmpty()) addAction(plainCaption(problem_))->setEnabled(false);
  for (const Runtime& runtime : kRuntimes) {
    if (!versions_ || !problem_.isEmpty() || runtime.format != model->file->format) continue;
    if (versions_->contains(runtime.key)) {
      addRuntime(runtime);
    } else {
      addAction(qtr("{} is not in this Python", runtime.title))->setEnabled(false);
    }
  }
  const auto ask = [this](const QString& text, QFileDialog::FileMode mode,
                          const std::function<void(const Path&)>& use) {
    addAction(text, this, [this, text, mode, use] {
      askToOpen(parentWidget(), text.chopped(1), mode,
                [use](const std::vector<Path>& paths) { use(paths.front()); });
    });
  };
  ask(qtr("Choose another Python…"), QFileDialog::ExistingFile,
      [this](const Path& path) { chosenPython_ = path; });
  addSeparator();
  const auto openDump = [this](const Path& path) {
    workspace_.documents.open({.device = DeviceChoice{.on = path, .python = python()}});
  };
  ask(qtr("Open a dump's folder…"), QFileDialog::Directory, openDump);
  ask(qtr("Open a dump's file…"), QFileDialog::ExistingFile, openDump);
}

}  // namespace ql
