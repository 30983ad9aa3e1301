#pragma once

#include <QDialog>

#include "core/formats/samples/free_dimensions.h"
#include "views/state/workspace.h"

class QComboBox;
class QFormLayout;
class QLineEdit;
class QScrollArea;
class QSpinBox;
class QTimer;

namespace ql {

class Banner;
class ImageForm;
class ImagePreviewPane;

/// Chooses the inputs and labels of the comparison, and checks them against the model at each change.
class InputsDialog : public QDialog {
 public:
  /// Does nothing while no model is open. The dialog deletes itself.
  static void openFor(Workspace& workspace, QWidget* parent);

 private:
  InputsDialog(Workspace& workspace, std::shared_ptr<const Model> model, QWidget* parent);
  QLayout* makeSources();
  QWidget* makeDimensions();
  QWidget* makeImages();
  QWidget* makeSounds();
  QLineEdit* addPath(QFormLayout* form, const char* key, const QString& title, const Path& path,
                     bool offerFolder);
  InputOptions options() const;
  void edited();
  void check();
  void fitHeight();

  Workspace& workspace_;
  std::shared_ptr<const Model> model_;
  ImageChoice imageChoice_;
  QLineEdit* path_ = nullptr;
  QLineEdit* labels_ = nullptr;
  QLineEdit* classes_ = nullptr;
  QSpinBox* limit_ = nullptr;
  std::vector<std::pair<FreeDimension, QSpinBox*>> lengths_;
  QWidget* dimensions_ = nullptr;
  QWidget* images_ = nullptr;
  ImageForm* imageForm_ = nullptr;
  ImagePreviewPane* preview_ = nullptr;
  QWidget* sounds_ = nullptr;
  QSpinBox* rate_ = nullptr;
  QComboBox* level_ = nullptr;
  QScrollArea* area_ = nullptr;
  Banner* status_;
  QPushButton* use_;
  QTimer* pause_;
};

}  // namespace ql
