#include "views/widgets/file_dialogs.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QRegularExpression>
#include <QTemporaryDir>

#include <QMessageBox>
#include <QPushButton>
#include "core/repair/repair.h"
#include "core/request/source_files.h"
#include "views/theme/text.h"

namespace ql {
namespace {

QFileDialog* makeDialog(QWidget* parent, const QString& title) {
  auto* dialog = new QFileDialog(parent->window(), title);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  return dialog;
}

/// Qt takes the "2" of "run v1.2" for an extension, and so adds none. The dialog has then not asked about
/// replacing the file that is really written.
void withExtension(QWidget* parent, const QString& chosen, const QString& extension,
                   const std::function<void(const Path&)>& write) {
  const QString ending = '.' + extension;
  if (extension.isEmpty() || chosen.endsWith(ending, Qt::CaseInsensitive)) return write(chosen.toStdString());
  const QString path = chosen + ending;
  if (!QFileInfo::exists(path)) return write(path.toStdString());
  auto* question =
      new QMessageBox(QMessageBox::NoIcon, qtr("Replace the file?"),
                      qtr("{} already exists.", QFileInfo(path).fileName()), QMessageBox::Cancel, parent);
  question->setAttribute(Qt::WA_DeleteOnClose);
  question->setTextFormat(Qt::PlainText);
  QObject::connect(question->addButton(qtr("Replace"), QMessageBox::AcceptRole), &QPushButton::clicked,
                   parent, [write, path] { write(path.toStdString()); });
  question->open();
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
  const auto save = [&workspace, content = std::move(content),
                     onSaved = std::move(onSaved)](const Path& path) {
    const auto write = [path, content, sources = workspace.documents.paths()](Job& job) {
      for (const Path& source : sources) {
        require(!wouldOverwrite(path, source), "{} is open in QuantLens, so it was not overwritten.", path);
      }
      const std::string bytes = content(path, job);
      throwIfCancelled();
      writeFileAtomically(path, bytes);
      return Path(path);
    };
    workspace.jobs.start(&workspace.saving, "save " + qs(path), qtr("Saving {}", fileNameOf(path)), write,
                         [&workspace, onSaved](const Path& written) {
                           if (onSaved) onSaved(written);
                           emit workspace.succeeded(qtr("Saved {}", written));
                         });
  };
  QObject::connect(dialog, &QDialog::accepted, dialog, [dialog, save] {
    withExtension(dialog->parentWidget(), dialog->selectedFiles().constFirst(), dialog->defaultSuffix(),
                  save);
  });
  dialog->open();
}

void askToSaveRepair(Workspace& workspace, QWidget* parent) {
  const Results results = workspace.repairing.results();
  askToSave(
      workspace, parent, qtr("Save the model"), qs(results.request.repair.output),
      [results, inputs = workspace.documents.paths()](const Path& path, Progress&) {
        return repair::fileFor(*results.repair, path, inputs);
      },
      [&workspace, outcome = results.repair,
       comparison = workspace.documents.wholeComparison()](const Path&) {
        workspace.noteSaved(outcome);
        workspace.noteSaved(comparison);  // It has served its purpose.
      });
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
