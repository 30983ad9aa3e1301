#include "views/inputs/image_form.h"

#include <QComboBox>
#include <QFormLayout>

#include "views/widgets/number_field.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

using Fit = ImagePreparation::Fit;

QStringList presetTitles() {
  QStringList titles;
  for (const ImagePreset& preset : imagePresets()) titles << qtr(preset.title);
  return titles;
}

}  // namespace

ImageForm::ImageForm(const ImagePreparation& preparation, std::function<void()> onChange)
    : form_(new QFormLayout(this)) {
  form_->setContentsMargins({});
  form_->setHorizontalSpacing(kGap);
  preset_ = new QComboBox;
  preset_->setObjectName("preset");
  preset_->setPlaceholderText(qtr("Custom"));
  preset_->addItems(presetTitles());
  form_->addRow(qtr("Preset"), preset_);
  connect(preset_, &QComboBox::activated, this,
          [this](int index) { fill(imagePresets()[index].preparation); });

  fit_ = addChoice("fit", qtr("Size"), {qtr("Stretch"), qtr("Crop the centre"), qtr("Pad with grey")});
  cropShare_ = makeNumber("cropShare", qtr("Crop keeps"), 0.1, 1);
  cropShare_->setToolTip(qtr("0.875 resizes the shorter side to 256 for a crop of 224"));
  form_->addRow(qtr("Crop keeps"), cropShare_);
  filter_ = addChoice("filter", qtr("Filter"), {qtr("Bilinear"), qtr("Bicubic"), qtr("Nearest")});
  channels_ = addChoice("channels", qtr("Channel order"), {"RGB", "BGR"});
  range_ = addChoice("range", qtr("Pixel range"), {qtr("0 to 1"), qtr("0 to 255")});
  mean_ = addTriple("mean", qtr("Mean"), -255);
  deviation_ = addTriple("deviation", qtr("Deviation"), 0);
  fill(preparation);
  onChange_ = std::move(onChange);
}

QComboBox* ImageForm::addChoice(const char* key, const QString& title, const QStringList& choices) {
  auto* choice = new QComboBox;
  choice->setObjectName(key);
  choice->addItems(choices);
  form_->addRow(title, choice);
  connect(choice, &QComboBox::currentIndexChanged, this, &ImageForm::edited);
  return choice;
}

QDoubleSpinBox* ImageForm::makeNumber(const QString& key, const QString& name, double lowest,
                                      double highest) {
  auto* number = new NumberField;
  number->setObjectName(key);
  number->setAccessibleName(name);

  number->setButtonSymbols(QAbstractSpinBox::NoButtons);
  number->setDecimals(6);
  number->setSingleStep(0.025);
  number->setRange(lowest, highest);
  number->setMinimumWidth(fontMetrics().horizontalAdvance("0.000000") + 2 * kGap);
  connect(number, &QDoubleSpinBox::valueChanged, this, &ImageForm::edited);
  return number;
}

ImageForm::Triple ImageForm::addTriple(const char* key, const QString& title, double lowest) {
  Triple numbers{};
  for (int channel = 0; channel < 3; ++channel) {
    numbers[channel] =
        makeNumber(key + QString::number(channel), qtr("{}, channel {}", title, channel + 1), lowest, 255);
  }
  form_->addRow(title, row({numbers[0], numbers[1], numbers[2]}, 6));
  return numbers;
}

void ImageForm::fill(const ImagePreparation& preparation) {
  filling_ = true;
  fit_->setCurrentIndex(static_cast<int>(preparation.fit));
  cropShare_->setValue(preparation.cropShare);
  filter_->setCurrentIndex(static_cast<int>(preparation.filter));
  channels_->setCurrentIndex(preparation.bgr ? 1 : 0);
  range_->setCurrentIndex(preparation.pixelRange == 1 ? 0 : 1);
  for (int channel = 0; channel < 3; ++channel) {
    mean_[channel]->setValue(preparation.mean[channel]);
    deviation_[channel]->setValue(preparation.deviation[channel]);
  }
  filling_ = false;
  edited();
}

void ImageForm::showInferred(const ImagePreparation& preparation) {
  std::function<void()> onChange = std::exchange(onChange_, {});
  fill(preparation);
  onChange_ = std::move(onChange);
}

void ImageForm::edited() {
  if (filling_) return;
  const ImagePreparation current = preparation();
  const ImagePreset* preset = presetOf(current);
  preset_->setCurrentIndex(preset != nullptr ? static_cast<int>(preset - imagePresets().data()) : -1);
  cropShare_->setEnabled(current.fit == Fit::Crop);
  if (onChange_) onChange_();
}

ImagePreparation ImageForm::preparation() const {
  const auto valuesOf = [](const Triple& numbers) {
    return std::array{numbers[0]->value(), numbers[1]->value(), numbers[2]->value()};
  };
  const auto fit = static_cast<Fit>(fit_->currentIndex());
  return {.fit = fit,
          .cropShare = fit == Fit::Crop ? cropShare_->value() : 1,
          .filter = static_cast<ImagePreparation::Filter>(filter_->currentIndex()),
          .bgr = channels_->currentIndex() == 1,
          .pixelRange = range_->currentIndex() == 0 ? 1.0 : 255.0,
          .mean = valuesOf(mean_),
          .deviation = valuesOf(deviation_)};
}

}  // namespace ql
