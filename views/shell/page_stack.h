#pragma once

#include <QWidget>

#include "views/pages/page.h"

class QListWidget;
class QSplitter;
class QStackedWidget;

namespace ql {

/// The side bar, the page that it chooses, and the inspector.
class PageStack : public QWidget {
 public:
  explicit PageStack(Workspace& workspace);

  /// False when there is no such page, or it has nothing to show.
  bool showPage(const QString& key);
  QString currentKey() const;
  QWidget* currentPage() const;

  void setInspectorShown(bool shown);
  int inspectorWidth() const { return inspectorWidth_; }
  void setInspectorWidth(int width) { inspectorWidth_ = width; }

 private:
  void showEvent(QShowEvent* event) override;
  void offerPages();
  void listPages();
  void placeInspector();

  Workspace& workspace_;
  std::vector<Page*> pages_;
  /// In the side bar, by page: its row, and that of its question.
  std::vector<std::pair<int, int>> rows_;
  QListWidget* navigation_;
  QStackedWidget* stack_;
  QWidget* inspector_;
  QSplitter* splitter_;
  bool inspectorShown_ = true;
  int inspectorWidth_ = 0;
};

}  // namespace ql
