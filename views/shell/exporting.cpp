#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>

#include <QMessageBox>
#include <QPushButton>
#include "core/report/report.h"
#include "core/request/saved/reopen.h"
#include "views/shell/main_window.h"
#include "views/theme/text.h"
#include "views/widgets/file_dialogs.h"

namespace ql {
namespace {

QString stemFor(const Documents& documents) {
  const ModelPtr& model = documents.model(documents.mainSide());
  Path path = model ? model->file->path : documents.log();
  if (documents.reopened()) path = documents.reopened()->path;
  return QFileInfo(qs(path)).completeBaseName();
}

}  // namespace

void MainWindow::copyCommand() {
  const std::string command = commandFor(workspace_.analyses.request().request);
  QGuiApplication::clipboard()->setText(qs(command));
  emit workspace_.succeeded(qtr("Copied: {}", command));
}

void MainWindow::exportReport(const QString& suffix,
                              const std::function<std::string(const Results&, Progress&)>& write) {
  const Analyses& analyses = workspace_.analyses;
  askToSave(
      workspace_, this, qtr("Export"), stemFor(workspace_.documents) + "-report." + suffix,
      [opened = analyses.request(), known = analyses.known(), write](const Path& /*path*/,
                                                                     Progress& progress) {
        return write(evaluate(opened, progress, known), progress);
      },
      [this, comparison = workspace_.documents.comparison()](const Path&) {
        workspace_.noteSaved(comparison);
      });
}

void MainWindow::saveComparison() {
  const Documents& documents = workspace_.documents;
  Opened opened = workspace_.analyses.request();
  Results results = workspace_.analyses.known();
  if (documents.examining()) {
    opened = documents.whole();
    results = documents.reopened() ? resultsOf(documents.reopened())
                                   : Results{.comparison = documents.wholeComparison()};
  }
  results.request = opened.request;
  results.stamps = opened.stamps();
  if (!documents.stored()) results.command = commandFor(opened.request);
  askToSave(
      workspace_, this, qtr("Save the comparison"), stemFor(documents) + qs(kSavedSuffix),
      [results](const Path& path, Progress& /*progress*/) {
        return encodeSavedComparison(recordOf(results), path);
      },
      [this, comparison = results.comparison](const Path& path) {
        rememberSaved(path, comparison->models);
        workspace_.noteSaved(comparison);
      });
}

void MainWindow::unlessUnsaved(const std::function<void()>& close) {
  const bool ofRepair = workspace_.hasUnsavedRepair();
  if (!ofRepair && !workspace_.hasUnsavedComparison()) return close();
  auto* question = new QMessageBox(
      QMessageBox::NoIcon, qtr("Close without saving?"),
      ofRepair ? qtr("The repaired model is not saved.") : qtr("This comparison is not saved."),
      QMessageBox::Cancel, this);
  question->setAttribute(Qt::WA_DeleteOnClose);
  const QPushButton* discard = question->addButton(qtr("Close without saving"), QMessageBox::DestructiveRole);
  QPushButton* save = question->addButton(qtr("Save…"), QMessageBox::AcceptRole);
  question->setDefaultButton(save);
  connect(question, &QDialog::finished, this, [=, this] {
    if (question->clickedButton() == discard) close();
    if (question->clickedButton() == save) ofRepair ? askToSaveRepair(workspace_, this) : saveComparison();
  });
  question->open();
}

}  // namespace ql
