#pragma once

#include <QDoubleSpinBox>

namespace ql {

/// Figures are copied from code as well as typed, so a point and a comma both mark the decimals, in any
/// locale. It shows only the decimals that count.
class NumberField : public QDoubleSpinBox {
 public:
  NumberField() { setLocale(QLocale::c()); }

 private:
  QValidator::State validate(QString& text, int& position) const override {
    return QDoubleSpinBox::validate(text.replace(',', '.'), position);
  }
  QString textFromValue(double value) const override { return QString::number(value, 'g', 9); }
};

}  // namespace ql
