#include "views/widgets/file_dialogs.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QRegularExpression>
#include <QTemporaryDir>

#include "core/request/source_files.h"
#include "views/theme/text.h"

namespace ql {
namespace {

QFileDialog* makeDialog(QWidget* parent, const QString& title) {
  auto* dialog = new QFileDialog(parent->window(), title);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  return dialog;
}

}  // namespace

void askToOpen(QWidget* parent, const QString& title, QFileDialog::FileMode mode,
               std::function<void(const std::vector<Path>&)> onChosen) {
  QFileDialog* dialog = makeDialog(parent, title);
  dialog->setFileMode(mode);
  QObject::connect(dialog, &QDialog::accepted, dialog, [dialog, onChosen = std::move(onChosen)] {
    std::vector<Path> paths;
    for (const QString& path : dialog->selectedFiles()) paths.push_back(path.toStdString());
    if (!paths.empty()) onChosen(paths);
  });
  dialog->open();
}

void askToSave(Workspace& workspace, QWidget* parent, const QString& title, const QString& suggestedName,
               std::function<std::string()> content) {
  askToSave(workspace, parent, title, suggestedName,
            [content = std::move(content)](const Path&, Progress&) { return content(); });
}

void askToSave(Workspace& workspace, QWidget* parent, const QString& title, const QString& suggestedName,
               std::function<std::string(const Path&, Progress&)> content,
               std::function<void(const Path&)> onSaved) {
  QFileDialog* dialog = makeDialog(parent, title);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setDefaultSuffix(QFileInfo(suggestedName).suffix());
  dialog->selectFile(
      QString(suggestedName)
          .replace(QRegularExpression(R"([^\w.-]+)", QRegularExpression::UseUnicodePropertiesOption), "_"));
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, &workspace, content = std::move(content), onSaved = std::move(onSaved)] {
                     Path path = dialog->selectedFiles().constFirst().toStdString();
                     const auto write = [path, content, sources = workspace.documents.paths()](Job& job) {
                       for (const Path& source : sources) {
                         require(!wouldOverwrite(path, source),
                                 "{} is open in QuantLens, so it was not overwritten.", path);
                       }
                       const std::string bytes = content(path, job);
                       throwIfCancelled();
                       writeFileAtomically(path, bytes);
                       return path;
                     };
                     workspace.jobs.start(&workspace.saving, "save " + qs(path),
                                          qtr("Saving {}", fileNameOf(path)), write,
                                          [&workspace, onSaved](const Path& written) {
                                            if (onSaved) onSaved(written);
                                            emit workspace.succeeded(qtr("Saved {}", written));
                                          });
                   });
  dialog->open();
}

void askForModel(Workspace& workspace, QWidget* parent, Side side) {
  const QString title =
      side == Side::Reference ? qtr("Open the reference model") : qtr("Open the quantized model");
  askToOpen(parent, title, QFileDialog::ExistingFile, [&workspace, side](const std::vector<Path>& paths) {
    OpenRequest request;
    request.models[side] = paths.front();
    workspace.documents.open(request);
  });
}

void askForInputs(Workspace& workspace, QWidget* parent, QFileDialog::FileMode mode) {
  askToOpen(parent, qtr("Open inputs"), mode, [&workspace](const std::vector<Path>& paths) {
    workspace.documents.open({.inputs = withPath(workspace.documents.inputs(), paths.front())});
  });
}

void askForCheckpoint(Workspace& workspace, QWidget* parent) {
  askToOpen(parent, qtr("Open any file of a checkpoint"), QFileDialog::ExistingFile,
            [&workspace](const std::vector<Path>& paths) {
              workspace.documents.open({.checkpoint = paths.front()});
            });
}

void pasteLog(Workspace& workspace) {
  // As a file, it is reloaded, exported and reproduced like any other log.
  static const QTemporaryDir kFolder;
  static int pasted = 0;
  Path path = kFolder.filePath(qtr("pasted log {}.txt", ++pasted)).toStdString();
  const auto write = [path, usable = kFolder.isValid(),
                      text = QGuiApplication::clipboard()->text()](Job& /*job*/) {
    require(usable, "The log cannot be pasted, as no temporary folder can be made.");
    writeFileAtomically(path, text.toStdString());
    return path;
  };
  workspace.jobs.start(&workspace, "paste", qtr("Pasting the log"), write,
                       [&workspace](const Path& log) { workspace.documents.open({.log = log}); });
}

void askForLabels(Workspace& workspace, QWidget* parent) {
  askToOpen(parent, qtr("Open labels"), QFileDialog::ExistingFile,
            [&workspace](const std::vector<Path>& paths) {
              InputOptions inputs = workspace.documents.inputs();
              inputs.labels = paths.front();
              workspace.documents.open({.inputs = inputs});
            });
}

}  // namespace ql
