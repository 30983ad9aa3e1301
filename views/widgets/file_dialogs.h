#pragma once

#include <QFileDialog>

#include "views/state/workspace.h"

/// Dialogs that return at once, and call back only if the user chose something.
namespace ql {

void askToOpen(QWidget* parent, const QString& title, QFileDialog::FileMode mode,
               std::function<void(const std::vector<Path>&)> onChosen);

/// Asks where, then runs `content` as a job and writes the file atomically. Never writes over an open file.
void askToSave(Workspace& workspace, QWidget* parent, const QString& title, const QString& suggestedName,
               std::function<std::string()> content);
/// For content that depends on where it lies, or takes long. `onSaved` runs once it is there.
void askToSave(Workspace& workspace, QWidget* parent, const QString& title, const QString& suggestedName,
               std::function<std::string(const Path&, Progress&)> content,
               std::function<void(const Path&)> onSaved = {});

/// Needs a finished repair.
void askToSaveRepair(Workspace& workspace, QWidget* parent);
void askForModel(Workspace& workspace, QWidget* parent, Side side);
/// `mode` is ExistingFile or Directory.
void askForInputs(Workspace& workspace, QWidget* parent, QFileDialog::FileMode mode);
void askForLabels(Workspace& workspace, QWidget* parent);
void askForCheckpoint(Workspace& workspace, QWidget* parent);
/// Opens the clipboard's text as a training log.
void pasteLog(Workspace& workspace);

}  // namespace ql
