#pragma once

#include <QMainWindow>

#include "views/state/file_watcher.h"
#include "views/state/settings.h"
#include "views/state/workspace.h"

class QStackedWidget;

namespace ql {

class Banner;
class PageStack;
class StartPage;

class MainWindow : public QMainWindow {
 public:
  /// With an empty `settingsPath`, nothing is remembered.
  explicit MainWindow(QString settingsPath = {});
  ~MainWindow() override;

  Workspace& workspace() { return workspace_; }
  PageStack& pages() const { return *pages_; }

 private:
  bool event(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;
  void closeEvent(QCloseEvent* event) override;
  bool handleDrag(QEvent* event);

  void connectMessages();
  void showDocuments();
  void rememberPair();
  void rememberSaved(const Path& path, const Sided<ModelPtr>& models);
  void remember(const RecentPair& pair);

  // In menus.cpp.
  void addFileMenu();
  void addEditMenu();
  void addViewMenu();
  void addLanguageMenu(QMenu* parent);
  void addCompareMenu();
  void addHelpMenu();
  /// `enabled` is asked again whenever the documents or the jobs change.
  QAction* addCommand(QMenu* menu, const QString& text, const QKeySequence& keys,
                      const std::function<void()>& run, const std::function<bool()>& enabled = {});

  // In exporting.cpp.
  void copyCommand();
  void saveComparison();
  /// Calls `close` at once, or after the user has agreed to lose what is not saved.
  void unlessUnsaved(const std::function<void()>& close);
  void exportReport(const QString& suffix,
                    const std::function<std::string(const Results&, Progress&)>& write);

  QString settingsPath_;
  Settings settings_;
  Workspace workspace_;
  FileWatcher watcher_;
  QMenu* inputsMenu_;
  QMenu* runOnMenu_;
  QMenu* exportMenu_;
  Banner* message_;
  Banner* changedOnDisk_;
  Banner* generated_;
  StartPage* start_;
  PageStack* pages_;
  QStackedWidget* content_;
  QWidget* stored_;
  QWidget* dropHint_;
  bool closeWhenSaved_ = false;
  bool mayClose_ = false;
};

}  // namespace ql
