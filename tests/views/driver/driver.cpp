#include "tests/views/driver/driver.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QFileDialog>
#include <QHeaderView>
#include <QLineEdit>
#include <QListWidget>
#include <QMenuBar>
#include <QMimeData>
#include <QTest>

#include "views/widgets/parts.h"

namespace ql::test {
namespace {

QAction* actionTitled(const QWidget* menu, const QString& title) {
  for (QAction* action : menu->actions()) {
    if (action->text().remove('&') == title && action->isEnabled()) return action;
  }
  return nullptr;
}

void flushEvents() {
  QCoreApplication::processEvents();
  QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
  QCoreApplication::processEvents();
}

}  // namespace

Driver::Driver() : folder_(QDir::tempPath() + "/modèles de test XXXXXX") {
  QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  // File dialogs keep settings of their own.
  qputenv("XDG_CONFIG_HOME", folder_.path().toUtf8());
  for (const QString name : {"float.onnx", "quantized.onnx", "inputs.npz"})
    write(name, read(":/example/" + name));
  open();
}

Driver::~Driver() { destroyWindow(); }

void Driver::destroyWindow() {
  // A list widget's model resets itself while it is destroyed, when it can no longer answer a tester.
  qDeleteAll(window_->findChildren<QAbstractItemModelTester*>());
  window_.reset();
}

void Driver::open() {
  window_ = std::make_unique<MainWindow>(path("settings.ini"));
  if (!QFileInfo::exists(path("settings.ini"))) window_->resize(1366, 768);
  window_->show();
  window_->activateWindow();
  QVERIFY(QTest::qWaitForWindowActive(window_.get()));
  testModels();
}

void Driver::restart() {
  window_->close();
  click("Close without saving");
  destroyWindow();
  open();
}

void Driver::testModels() const {
  for (const auto* view : window_->findChildren<QAbstractItemView*>()) {
    QAbstractItemModel* model = view->model();
    if (model == nullptr || model->parent() == nullptr || model->inherits("QFileSystemModel")) continue;
    if (model->findChild<QAbstractItemModelTester*>() == nullptr) new QAbstractItemModelTester(model, model);
  }
}

QString Driver::write(const QString& name, const QByteArray& content) const {
  QDir().mkpath(QFileInfo(path(name)).path());
  writeFileAtomically(path(name).toStdString(), content.toStdString());
  return path(name);
}

QByteArray Driver::read(const QString& name) const {
  QFile file(name.startsWith(':') ? name : path(name));
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

void Driver::drop(const QStringList& names, const QWidget* target) const {
  QList<QUrl> urls;
  for (const QString& name : names) urls << QUrl::fromLocalFile(QDir(folder_.path()).filePath(name));
  QMimeData dragged;
  dragged.setUrls(urls);
  const QPoint at =
      target != nullptr ? target->mapTo(window_.get(), target->rect().center()) : window_->rect().center();
  QDragEnterEvent enter(at, Qt::CopyAction, &dragged, Qt::LeftButton, {});
  QCoreApplication::sendEvent(window_->windowHandle(), &enter);
  QVERIFY(enter.isAccepted());
  QDropEvent release(at, Qt::CopyAction, &dragged, Qt::LeftButton, {});
  QCoreApplication::sendEvent(window_->windowHandle(), &release);
}

bool Driver::settle() const {
  const auto idle = [this] {
    flushEvents();
    return !workspace().jobs.busy();
  };
  const bool settled = QTest::qWaitFor(idle, 120000);
  testModels();
  return settled;
}

bool Driver::openExample() const {
  drop({"quantized.onnx", "inputs.npz", "float.onnx"});
  return settle() && documents().comparison();
}

bool Driver::showPage(const QString& title) const {
  auto* pages = find<QListWidget>("navigation");
  if (pages == nullptr) return false;
  const QList<QListWidgetItem*> found = pages->findItems(title, Qt::MatchExactly);
  if (found.isEmpty() || found.front()->isHidden()) return false;
  clickCell(pages, pages->row(found.front()));
  return settle();
}

std::vector<QWidget*> Driver::visibleNamed(const QString& name) const {
  flushEvents();
  std::vector<QWidget*> found;
  for (QWidget* widget : window_->findChildren<QWidget*>()) {
    const auto* pressable = qobject_cast<QAbstractButton*>(widget);
    const bool named = widget->objectName() == name || widget->accessibleName() == name ||
                       (pressable != nullptr && pressable->text() == name);
    if (named && widget->isVisible()) found.push_back(widget);
  }
  return found;
}

bool Driver::click(const QString& name) const {
  auto* found = find<QAbstractButton>(name);
  if (found == nullptr || !found->isEnabled()) return false;
  QTest::mouseClick(found, Qt::LeftButton, {}, {8, found->height() / 2});
  return true;
}

bool Driver::choose(const QStringList& titles) const {
  QAction* action = actionTitled(window_->menuBar(), titles.front());
  for (const QString& title : titles.mid(1)) {
    if (action == nullptr || action->menu() == nullptr) return false;
    QMenu* menu = action->menu();
    menu->popup(window_->geometry().center());
    action = actionTitled(menu, title);
    if (action != nullptr && action->menu() == nullptr) clickEntry(menu, action);
    menu->close();
  }
  return action != nullptr;
}

bool Driver::answerFileDialog(const QString& name) const {
  auto* field = find<QLineEdit>("fileNameEdit");
  if (field == nullptr) return false;
  field->setText(path(name));
  QTest::keyClick(field, Qt::Key_Return);
  window_->activateWindow();
  return find("fileNameEdit") == nullptr && settle();
}

void Driver::press(const QKeySequence& keys) const {
  window_->activateWindow();
  QVERIFY(QTest::qWaitForWindowActive(window_.get()));
  QTest::keySequence(window_->windowHandle(), keys);
  flushEvents();
}

QString Driver::visibleText(const QWidget* within) const {
  flushEvents();
  QStringList lines;
  for (const QLabel* label : (within != nullptr ? within : window_.get())->findChildren<QLabel*>()) {
    if (label->isVisible()) lines << label->text();
  }
  return lines.join('\n');
}

QString Driver::message() const {
  const auto* banner = find<Banner>("message");
  return banner != nullptr ? banner->message() : QString();
}

void clickCell(QAbstractItemView* view, int row, int column) {
  const QModelIndex index = view->model()->index(row, column);
  view->scrollTo(index);
  QTest::mouseClick(view->viewport(), Qt::LeftButton, {}, view->visualRect(index).center());
}

void clickEntry(QMenu* menu, QAction* entry) {
  const QPoint middle = menu->actionGeometry(entry).center();
  for (int away = 8; away >= 0; --away) {
    const QPoint at = middle - QPoint(away, 0);
    QMouseEvent move(QEvent::MouseMove, at, menu->mapToGlobal(at), Qt::NoButton, Qt::NoButton, {});
    QCoreApplication::sendEvent(menu, &move);
  }
  QTest::mouseClick(menu, Qt::LeftButton, {}, middle);
}

int columnTitled(const QAbstractItemView* view, const QString& title) {
  for (int column = 0; column < view->model()->columnCount(); ++column) {
    if (view->model()->headerData(column, Qt::Horizontal) == title) return column;
  }
  return -1;
}

QString cellText(const QAbstractItemView* view, int row, const QString& title) {
  return view->model()->index(row, columnTitled(view, title)).data().toString();
}

}  // namespace ql::test
