#include <QActionGroup>
#include <QApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>

#include "core/report/report.h"
#include "views/inputs/inputs_dialog.h"
#include "views/shell/choices_dialog.h"
#include "views/shell/main_window.h"
#include "views/shell/page_stack.h"
#include "views/shell/run_on_menu.h"
#include "views/theme/language.h"
#include "views/theme/text.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

void selectNeighbour(Workspace& workspace, int step) {
  const int count = static_cast<int>(workspace.documents.comparison()->layers.size());
  const int layer = workspace.selection.layer();
  if (count == 0) return;
  workspace.selection.selectLayer(layer == kNone ? 0 : std::clamp(layer + step, 0, count - 1),
                                  workspace.selection.place().side);
}

}  // namespace

QAction* MainWindow::addCommand(QMenu* menu, const QString& text, const QKeySequence& keys,
                                const std::function<void()>& run, const std::function<bool()>& enabled) {
  QAction* action = menu->addAction(text, keys, this, run);
  if (!enabled) return action;
  const auto update = [action, enabled] { action->setEnabled(enabled()); };
  connect(&workspace_.documents, &Documents::comparisonChanged, action, update);
  connect(&workspace_.jobs, &Jobs::changed, action, update);
  update();
  return action;
}

void MainWindow::addFileMenu() {
  Documents& documents = workspace_.documents;
  const auto hasFiles = [&documents] { return !documents.paths().empty(); };
  const auto hasModel = [&documents] { return documents.hasModel(); };
  const auto openAny = [this](QFileDialog::FileMode mode) {
    askToOpen(this, qtr("Open models, inputs or a saved comparison"), mode,
              [this](const std::vector<Path>& paths) { workspace_.documents.open({.unsorted = paths}); });
  };
  QMenu* menu = menuBar()->addMenu(qtr("&File"));
  addCommand(menu, qtr("&Open…"), QKeySequence::Open, [openAny] { openAny(QFileDialog::ExistingFiles); });
  addCommand(menu, qtr("Open a &folder…"), {"Ctrl+Shift+O"}, [openAny] { openAny(QFileDialog::Directory); });
  QMenu* recent = menu->addMenu(qtr("Recent &pairs"));
  connect(menu, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    recent->setEnabled(!settings_.recentPairs.empty());
    for (const RecentPair& pair : settings_.recentPairs) {
      recent->addAction(plainCaption(pair.title()), this,
                        [this, pair] { workspace_.documents.open(pair.request()); });
    }
  });
  addCommand(menu, qtr("Open the e&xample"), {}, [&documents] { documents.open(exampleRequest()); });

  inputsMenu_ = menu->addMenu(qtr("&Inputs"));
  addCommand(inputsMenu_, qtr("Open a &file…"), {"Ctrl+I"},
             [this] { askForInputs(workspace_, this, QFileDialog::ExistingFile); });
  addCommand(inputsMenu_, qtr("Open a f&older…"), {},
             [this] { askForInputs(workspace_, this, QFileDialog::Directory); });
  const auto hasInputs = [&documents] { return !documents.inputs().path.empty(); };
  addCommand(inputsMenu_, qtr("Open &labels…"), {}, [this] { askForLabels(workspace_, this); }, hasInputs);
  addCommand(
      inputsMenu_, qtr("Use &generated inputs"), {},
      [&documents] { documents.open({.inputs = InputOptions()}); }, hasInputs);
  inputsMenu_->addSeparator();
  addCommand(
      inputsMenu_, qtr("&Prepare and preview…"), {"Ctrl+Shift+I"},
      [this] { InputsDialog::openFor(workspace_, this); }, hasModel);
  addCommand(
      menu, qtr("O&utputs and fixed inputs…"), {}, [this] { askForChoices(workspace_, this); }, hasModel);
  addCommand(menu, qtr("&Reload"), {"F5"}, [&documents] { documents.reload(); }, hasFiles);
  menu->addSeparator();

  addCommand(
      menu, qtr("&Save comparison…"), QKeySequence::Save, [this] { saveComparison(); },
      [&documents] { return documents.comparison() || documents.stored(); });
  const auto hasResults = [&documents] {
    if (documents.hasPair()) return documents.comparison() != nullptr;
    return documents.hasModel() || !documents.log().empty() || documents.stored();
  };
  exportMenu_ = menu->addMenu(qtr("&Export"));
  addCommand(
      exportMenu_, qtr("&HTML report…"), {"Ctrl+E"},
      [this] {
        exportReport("html", [](const Results& results, Progress& progress) {
          return toHtml(withUsualCoverage(results, progress));
        });
      },
      hasResults);
  addCommand(
      exportMenu_, qtr("&JSON…"), {},
      [this] { exportReport("json", [](const Results& results, Progress&) { return toJson(results); }); },
      hasResults);
  addCommand(
      exportMenu_, qtr("&CSV table…"), {},
      [this] { exportReport("csv", [](const Results& results, Progress&) { return toCsv(results); }); },
      hasResults);
  QMenu* tables = exportMenu_->addMenu(qtr("&Other CSV tables"));
  connect(exportMenu_, &QMenu::aboutToShow, this, [this, tables, hasResults] {
    tables->clear();
    // They go by the names that --table takes.
    for (const std::string& name :
         hasResults() ? csvTablesOf(workspace_.analyses.asked()) : std::vector<std::string>()) {
      tables->addAction(qs(name) + "…", this, [this, name] {
        exportReport("csv", [name](const Results& results, Progress&) { return toCsv(results, name); });
      });
    }
    tables->setEnabled(!tables->isEmpty());
  });
  exportMenu_->addSeparator();
  QAction* withSamples = exportMenu_->addAction(qtr("Show my &samples in the HTML report"));
  withSamples->setCheckable(true);
  withSamples->setChecked(true);
  connect(withSamples, &QAction::toggled, this,
          [this](bool shown) { workspace_.analyses.hideSamplesInReports(!shown); });
  addCommand(menu, qtr("Copy the co&mmand"), {"Ctrl+Shift+C"}, [this] { copyCommand(); }, hasResults);
  menu->addSeparator();
  addCommand(
      menu, qtr("&Close"), {"Ctrl+W"}, [this] { unlessUnsaved([this] { workspace_.documents.closeAll(); }); },
      hasFiles);
  addCommand(menu, qtr("&Quit"), {"Ctrl+Q"}, [this] { close(); })->setMenuRole(QAction::QuitRole);
}

void MainWindow::addEditMenu() {
  QMenu* menu = menuBar()->addMenu(qtr("&Edit"));
  // The keys go straight to the widget with the focus, and the menu entry only presses them.
  addCommand(menu, qtr("&Copy"), QKeySequence::Copy, [this] {
    QKeyEvent keys(QEvent::KeyPress, Qt::Key_C, Qt::ControlModifier);
    if (focusWidget() != nullptr) QApplication::sendEvent(focusWidget(), &keys);
  })->setShortcutContext(Qt::WidgetShortcut);
  addCommand(menu, qtr("&Paste a training log"), QKeySequence::Paste, [this] { pasteLog(workspace_); });
  addCommand(
      menu, qtr("&Find"), QKeySequence::Find,
      [this] {
        const auto field = [this] { return pages_->currentPage()->findChild<QLineEdit*>("search"); };
        if (field() == nullptr) pages_->showPage("graphs");
        if (field() == nullptr) return;
        field()->setFocus(Qt::ShortcutFocusReason);
        field()->selectAll();
      },
      [this] { return !workspace_.documents.paths().empty(); });
}

void MainWindow::addViewMenu() {
  QMenu* menu = menuBar()->addMenu(qtr("&View"));
  int number = 0;
  for (const PageEntry& page : pageTable()) {
    const QKeySequence keys =
        ++number <= 10 ? QKeySequence(QString("Ctrl+%1").arg(number % 10)) : QKeySequence();
    addCommand(
        menu, qtr(page.title), keys, [this, &page] { pages_->showPage(page.key); },
        [this, &page] { return page.available(workspace_.documents); });
  }
  menu->addSeparator();
  QAction* inspector = addCommand(menu, qtr("&Inspector"), {"F9"}, [this] {
    settings_.inspectorShown = !settings_.inspectorShown;
    pages_->setInspectorShown(settings_.inspectorShown);
  });
  inspector->setCheckable(true);
  inspector->setChecked(settings_.inspectorShown);

  QMenu* themes = menu->addMenu(qtr("&Theme"));
  auto* group = new QActionGroup(this);
  for (const auto& [choice, title] :
       {std::pair(ThemeChoice::System, qtr("Follow the &system")),
        std::pair(ThemeChoice::Light, qtr("&Light")), std::pair(ThemeChoice::Dark, qtr("&Dark"))}) {
    QAction* action = addCommand(
        themes, title, {}, [this, chosen = choice] { Theme::instance().choose(settings_.theme = chosen); });
    action->setCheckable(true);
    group->addAction(action);
  }
  connect(themes, &QMenu::aboutToShow, this,
          [group] { group->actions().at(static_cast<int>(Theme::instance().choice()))->setChecked(true); });
  addLanguageMenu(menu);
  addCommand(menu, qtr("&Full screen"), {"F11"},
             [this] { setWindowState(windowState() ^ Qt::WindowFullScreen); });
}

void MainWindow::addLanguageMenu(QMenu* parent) {
  QMenu* menu = parent->addMenu(qtr("&Language"));
  auto* group = new QActionGroup(this);
  for (const QString& code : languageCodes()) {
    const QString title = code == kSystemLanguage ? qtr("Follow the &system") : nativeLanguageName(code);
    QAction* action = addCommand(menu, title, {}, [this, code] {
      settings_.language = code;
      Settings stored = Settings::load(settingsPath_);
      stored.language = code;
      stored.save(settingsPath_);
      message_->say(Tone::Note, qtr("The language changes at the next start of QuantLens."));
    });
    action->setCheckable(true);
    action->setChecked(code == settings_.language);
    group->addAction(action);
  }
}

void MainWindow::addCompareMenu() {
  Documents& documents = workspace_.documents;
  const auto compared = [&documents] { return documents.comparison() != nullptr; };
  QMenu* menu = menuBar()->addMenu(qtr("&Compare"));
  addCommand(
      menu, qtr("&Compare"), {"Ctrl+R"}, [&documents] { documents.compare(); },
      [&documents] { return documents.hasPair(); });
  addCommand(
      menu, qtr("S&top"), {"Esc"}, [this] { workspace_.jobs.cancelAll(); },
      [this] { return workspace_.jobs.busy(); });
  addCommand(
      menu, qtr("&Swap the models"), {}, [&documents] { documents.swap(); },
      [&documents] { return documents.canSwap(); });
  runOnMenu_ = new RunOnMenu(workspace_, this);
  menu->addMenu(runOnMenu_);
  menu->addSeparator();
  addCommand(menu, qtr("&Next layer"), {"Alt+Down"}, [this] { selectNeighbour(workspace_, 1); }, compared);
  addCommand(menu, qtr("&Previous layer"), {"Alt+Up"}, [this] { selectNeighbour(workspace_, -1); }, compared);
}

void MainWindow::addHelpMenu() {
  addCommand(menuBar()->addMenu(qtr("&Help")), qtr("&About QuantLens"), {}, [this] {
    auto* about = new QMessageBox(QMessageBox::NoIcon, qtr("About QuantLens"),
                                  "QuantLens " + qs(productVersion()), QMessageBox::Close, this);
    about->setInformativeText(
        qtr("Finds where a quantized neural network lost accuracy.\n\nFree software under the GNU GPL, "
            "version 3 or later, with no warranty."));
    about->setIconPixmap(windowIcon().pixmap(64));
    about->setAttribute(Qt::WA_DeleteOnClose);
    about->open();
  })->setMenuRole(QAction::AboutRole);
}

}  // namespace ql
