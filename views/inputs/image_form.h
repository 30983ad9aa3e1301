#pragma once

#include <QWidget>

#include <functional>

#include "core/formats/samples/image_preparation.h"

class QComboBox;
class QDoubleSpinBox;
class QFormLayout;

namespace ql {

/// Edits an ImagePreparation. The preset always names what the other fields say.
class ImageForm : public QWidget {
 public:
  ImageForm(const ImagePreparation& preparation, std::function<void()> onChange);
  ImagePreparation preparation() const;
  /// Fills the fields without counting as the user's change.
  void showInferred(const ImagePreparation& preparation);

 private:
  using Triple = std::array<QDoubleSpinBox*, 3>;
  QComboBox* addChoice(const char* key, const QString& title, const QStringList& choices);
  Triple addTriple(const char* key, const QString& title, double lowest);
  QDoubleSpinBox* makeNumber(const QString& key, const QString& name, double lowest, double highest);
  void fill(const ImagePreparation& preparation);
  void edited();

  std::function<void()> onChange_;
  QFormLayout* form_;
  QComboBox* preset_;
  QComboBox* fit_;
  QDoubleSpinBox* cropShare_;
  QComboBox* filter_;
  QComboBox* channels_;
  QComboBox* range_;
  Triple mean_{};
  Triple deviation_{};
  bool filling_ = false;
};

}  // namespace ql
