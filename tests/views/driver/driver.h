#pragma once

#include <QTemporaryDir>

#include "views/shell/main_window.h"

class QAbstractItemView;

namespace ql::test {

/// The real window, worked with real events. Its settings and files live in a folder of its own.
/// Every item model in it runs under QAbstractItemModelTester.
class Driver {
 public:
  Driver();
  ~Driver();

  MainWindow& window() const { return *window_; }
  Workspace& workspace() const { return window_->workspace(); }
  Documents& documents() const { return workspace().documents; }
  /// Closes the window, and opens another with the same settings.
  void restart();

  /// The folder starts with the example's float.onnx, quantized.onnx and inputs.npz.
  QString path(const QString& name) const { return folder_.filePath(name); }
  QString write(const QString& name, const QByteArray& content) const;
  QByteArray read(const QString& name) const;

  /// Drags files onto the middle of `target`, or of the window. Names are absolute or in the folder.
  void drop(const QStringList& names, const QWidget* target = nullptr) const;
  /// Until no job runs. False after two minutes.
  bool settle() const;
  /// Drops the example and waits for its comparison.
  bool openExample() const;
  /// Clicks the page in the side bar.
  bool showPage(const QString& title) const;

  /// The visible widget with this object name or accessible name, or null.
  template <class Widget = QWidget>
  Widget* find(const QString& name) const {
    for (QWidget* widget : visibleNamed(name)) {
      if (auto* wanted = dynamic_cast<Widget*>(widget)) return wanted;
    }
    return nullptr;
  }
  /// Clicks the visible button with this text or name.
  bool click(const QString& name) const;
  /// Clicks the menu entry at the end of `titles`, opening the menus on the way: {"File", "Export", "JSON…"}.
  bool choose(const QStringList& titles) const;
  /// Types a path into the file dialog that is open, and presses Enter.
  bool answerFileDialog(const QString& name) const;
  void press(const QKeySequence& keys) const;

  /// The text of all visible labels in `within`, or in the window, one to a line.
  QString visibleText(const QWidget* within = nullptr) const;
  /// What the window's message bar says; empty while it is hidden.
  QString message() const;

 private:
  std::vector<QWidget*> visibleNamed(const QString& name) const;
  void open();
  void destroyWindow();
  void testModels() const;

  QTemporaryDir folder_;
  std::unique_ptr<MainWindow> window_;
};

void clickCell(QAbstractItemView* view, int row, int column = 0);
/// Moves the pointer there first, as a menu takes no click from one that has not moved.
void clickEntry(QMenu* menu, QAction* entry);
/// Negative when the view has no column with that title.
int columnTitled(const QAbstractItemView* view, const QString& title);
QString cellText(const QAbstractItemView* view, int row, const QString& title);

}  // namespace ql::test
