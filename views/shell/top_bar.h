#pragma once

#include <QElapsedTimer>
#include <QFrame>

#include "views/state/workspace.h"

class QLabel;
class QMenu;
class QProgressBar;
class QPushButton;
class QToolButton;

namespace ql {

class FileButton;

/// The open files, and the work that is going on.
class TopBar : public QFrame {
 public:
  TopBar(Workspace& workspace, QMenu* inputsMenu, QMenu* runOnMenu, QMenu* exportMenu);

 private:
  FileButton* makeModelButton(Side side);
  void showDocuments();
  void showProgress();

  Workspace& workspace_;
  Sided<FileButton*> models_;
  QToolButton* swap_;
  FileButton* inputs_;
  FileButton* device_;
  QPushButton* compare_;
  QPushButton* export_;
  QWidget* working_;
  QLabel* stage_;
  QLabel* timeLeft_;
  QProgressBar* bar_;
  QElapsedTimer busySince_;
};

}  // namespace ql
