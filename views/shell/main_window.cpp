#include "views/shell/main_window.h"

#include <QDropEvent>
#include <QFileInfo>
#include <QMenu>
#include <QMimeData>
#include <QPainter>
#include <QScreen>
#include <QStackedWidget>
#include <QWindow>

#include "core/request/saved/reopen.h"
#include "views/inputs/inputs_notices.h"
#include "views/shell/choices_dialog.h"
#include "views/shell/page_stack.h"
#include "views/shell/run_notice.h"
#include "views/shell/saved_views.h"
#include "views/shell/start_page.h"
#include "views/shell/top_bar.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

/// Marks where dragged files would go.
class DropHint : public QWidget {
 public:
  explicit DropHint(QWidget* parent) : QWidget(parent) {
    setAttribute(Qt::WA_TransparentForMouseEvents);
    hide();
  }

 private:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    QColor fill = colors().accent;
    fill.setAlphaF(0.1F);
    painter.setBrush(fill);
    painter.setPen(QPen(colors().accent, 2));
    painter.drawRoundedRect(rect().adjusted(1, 1, -1, -1), 10, 10);
  }
};

std::vector<Path> localFilesOf(const QMimeData& dragged) {
  std::vector<Path> paths;
  for (const QUrl& url : dragged.urls()) {
    if (url.isLocalFile()) paths.push_back(QDir::cleanPath(url.toLocalFile()).toStdString());
  }
  return paths;
}

}  // namespace

MainWindow::MainWindow(QString settingsPath)
    : settingsPath_(std::move(settingsPath)), settings_(Settings::load(settingsPath_)) {
  Theme::instance().choose(settings_.theme);
  setWindowIcon(QIcon(":/icons/quantlens.svg"));
  setAcceptDrops(true);
  start_ = new StartPage(workspace_);
  start_->setRecentPairs(settings_.recentPairs);
  pages_ = new PageStack(workspace_);
  pages_->setInspectorWidth(settings_.inspectorWidth);
  pages_->setInspectorShown(settings_.inspectorShown);
  content_ = new QStackedWidget;
  content_->addWidget(start_);
  content_->addWidget(pages_);
  content_->addWidget(stored_ = makeStoredView(workspace_));
  addFileMenu();
  addEditMenu();
  addViewMenu();
  addCompareMenu();
  addHelpMenu();

  auto* central = new QWidget;
  central->setLayout(column({new TopBar(workspace_, inputsMenu_, runOnMenu_, exportMenu_)}, 0));
  for (const auto& [banner, name] :
       {std::pair(&message_, "message"), std::pair(&changedOnDisk_, "changedOnDisk"),
        std::pair(&generated_, "generated")}) {
    *banner = new Banner(banner != &generated_);
    (*banner)->setObjectName(name);
    (*banner)->setProperty("spanning", true);
    (*banner)->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    central->layout()->addWidget(*banner);
  }
  for (QWidget* notice : {makeSavedNotice(workspace_), makePlaceholderNotice(workspace_),
                          makeInputsNotices(workspace_), makeRunNotice(workspace_)})
    central->layout()->addWidget(notice);
  static_cast<QVBoxLayout*>(central->layout())->addWidget(content_, 1);
  setCentralWidget(central);
  dropHint_ = new DropHint(this);

  connectMessages();
  for (const auto signal : {&Documents::comparisonChanged, &Documents::checkpointChanged}) {
    connect(&workspace_.documents, signal, this, &MainWindow::showDocuments);
  }
  showDocuments();
  if (!restoreGeometry(settings_.geometry)) resize(QSize(1440, 900).boundedTo(screen()->availableSize()));
  content_->setFocus();
}

MainWindow::~MainWindow() {
  delete takeCentralWidget();  // The pages hold on to the workspace, which would go first.
}

void MainWindow::connectMessages() {
  Documents& documents = workspace_.documents;
  const auto sayAs = [this](Tone tone) {
    return [this, tone](const QString& text) { message_->say(tone, text); };
  };
  connect(&documents, &Documents::failed, this, sayAs(Tone::Danger));
  connect(&workspace_.jobs, &Jobs::failed, this, sayAs(Tone::Danger));
  connect(&documents, &Documents::noticed, this, sayAs(Tone::Note));
  connect(&workspace_, &Workspace::succeeded, this, sayAs(Tone::Good));
  connect(&workspace_, &Workspace::succeeded, this, [this] {
    if (closeWhenSaved_) close();
  });
  connect(&workspace_.jobs, &Jobs::failed, this, [this] { closeWhenSaved_ = false; });
  connect(&workspace_.jobs, &Jobs::cancelled, this, [this] { closeWhenSaved_ = false; });
  connect(&workspace_, &Workspace::leftIncomplete, this, [this] {
    message_->say(Tone::Note, qtr("Work was cancelled, so a page is incomplete."), qtr("Complete it"),
                  [this] {
                    message_->hide();
                    emit workspace_.resumeRequested();
                  });
  });
  connect(&documents, &Documents::opened, message_, &QWidget::hide);
  connect(&documents, &Documents::modelsChanged, message_, &QWidget::hide);
  connect(&documents, &Documents::opened, this, [this] {
    watcher_.watch(workspace_.documents.paths());
    if (const auto& reopened = workspace_.documents.reopened())
      rememberSaved(reopened->path, reopened->comparison->models);
  });
  connect(&documents, &Documents::modelsChanged, this, [this] {
    changedOnDisk_->hide();
    watcher_.watch(workspace_.documents.paths());
  });
  connect(&watcher_, &FileWatcher::changed, this, [this](const QString& path) {
    changedOnDisk_->say(Tone::Note, qtr("{} has changed on disk.", QFileInfo(path).fileName()), qtr("Reload"),
                        [this] { workspace_.documents.reload(); });
  });
}

void MainWindow::showDocuments() {
  const Documents& documents = workspace_.documents;
  const bool anything =
      std::ranges::any_of(pageTable(), [&](const PageEntry& page) { return page.available(documents); });
  content_->setCurrentIndex(anything ? 1 : 0);
  if (documents.stored()) content_->setCurrentWidget(stored_);
  const ModelPtr& model = documents.model(documents.mainSide());
  Path subject = model ? model->file->path : Path();
  if (documents.reopened()) subject = documents.reopened()->path;
  setWindowTitle(subject.empty() ? "QuantLens" : qs(fileNameOf(subject)) + " – QuantLens");
  if (documents.comparison() && documents.comparison()->inputsGenerated) {
    generated_->say(
        Tone::Warning,
        qtr("All figures come from generated inputs. Drop real ones for figures you can rely on."),
        qtr("Open inputs…"), [this] { askForInputs(workspace_, this, QFileDialog::ExistingFile); });
  } else {
    generated_->hide();
  }
  if (documents.hasPair() && !documents.reopened()) rememberPair();
}

void MainWindow::rememberPair() {
  RecentPair pair{.inputs = workspace_.documents.inputs(), .choices = workspace_.documents.choices()};
  for (const Side side : kSides) {
    const Path& path = workspace_.documents.model(side)->file->path;
    if (path.empty() || path.starts_with(":/")) return;
    pair.models[side] = absolutePathOf(path);
  }
  pair.inputs.path = absolutePathOf(pair.inputs.path);
  pair.inputs.labels = absolutePathOf(pair.inputs.labels);
  pair.inputs.classes = absolutePathOf(pair.inputs.classes);
  remember(pair);
}

void MainWindow::rememberSaved(const Path& path, const Sided<ModelPtr>& models) {
  remember(
      {.models = {absolutePathOf(models.reference->file->path), absolutePathOf(models.quantized->file->path)},
       .saved = absolutePathOf(path)});
}

void MainWindow::remember(const RecentPair& pair) {
  // Another window may have added pairs of its own since this one started.
  if (!settingsPath_.isEmpty()) settings_.recentPairs = Settings::load(settingsPath_).recentPairs;
  settings_.remember(pair);
  settings_.save(settingsPath_);
  start_->setRecentPairs(settings_.recentPairs);
}

void MainWindow::closeEvent(QCloseEvent* event) {
  closeWhenSaved_ = workspace_.jobs.running(&workspace_.saving);
  if (closeWhenSaved_) return event->ignore();
  if (!mayClose_ && (workspace_.hasUnsavedRepair() || workspace_.hasUnsavedComparison())) {
    event->ignore();
    return unlessUnsaved([this] {
      mayClose_ = true;
      close();
    });
  }
  workspace_.jobs.cancelAll();
  settings_.recentPairs = Settings::load(settingsPath_).recentPairs;
  settings_.geometry = saveGeometry();
  settings_.inspectorWidth = pages_->inspectorWidth();
  settings_.save(settingsPath_);
}

bool MainWindow::event(QEvent* event) {
  // Drags are taken from the native window, before a text field or a graph view can swallow them.
  if (event->type() == QEvent::Show) windowHandle()->installEventFilter(this);
  return handleDrag(event) || QMainWindow::event(event);
}

bool MainWindow::eventFilter(QObject* /*watched*/, QEvent* event) { return handleDrag(event); }

bool MainWindow::handleDrag(QEvent* event) {
  const QEvent::Type type = event->type();
  if (type == QEvent::DragLeave || type == QEvent::Drop) dropHint_->hide();
  if (type != QEvent::DragEnter && type != QEvent::DragMove && type != QEvent::Drop) return false;
  auto* drag = static_cast<QDropEvent*>(event);
  const std::vector<Path> paths = localFilesOf(*drag->mimeData());
  if (paths.empty()) return false;
  drag->setDropAction(Qt::CopyAction);  // After a move, the file manager would delete the originals.
  drag->accept();
  QWidget* under = childAt(drag->position().toPoint());
  const std::optional<Side> side = paths.size() == 1 ? sideTakingDropsAt(under) : std::nullopt;
  if (type == QEvent::Drop) {
    workspace_.documents.open({.unsorted = paths, .side = side});
    return true;
  }
  const QWidget* target = side ? under : centralWidget();
  dropHint_->setGeometry({target->mapTo(this, QPoint()), target->size()});
  dropHint_->raise();
  dropHint_->show();
  return true;
}

}  // namespace ql
