#include "views/inputs/image_preview.h"

#include <QToolButton>

#include "core/formats/samples/image_samples.h"
#include "views/state/jobs.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr int kSide = 224;

/// Enlarging keeps the pixels sharp: they are what the model gets.
QPixmap pictureOf(const Tensor& pixels, qreal pixelRatio) {
  const QImage image(pixels.values<std::uint8_t>().data(), pixels.dim(1), pixels.dim(0),
                     pixels.dim(1) * pixels.dim(2),
                     pixels.dim(2) == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888);
  const int side = qRound(kSide * pixelRatio);
  const bool shrinks = std::max(image.width(), image.height()) > side;
  QPixmap picture = QPixmap::fromImage(image.scaled(
      side, side, Qt::KeepAspectRatio, shrinks ? Qt::SmoothTransformation : Qt::FastTransformation));
  picture.setDevicePixelRatio(pixelRatio);
  return picture;
}

}  // namespace

ImagePreviewPane::ImagePreviewPane(Jobs& jobs, std::shared_ptr<const Model> model)
    : jobs_(jobs),
      model_(std::move(model)),
      picture_(plainLabel({}, TextRole::Muted)),
      name_(new ElidedLabel),
      facts_(plainLabel({}, TextRole::Caption)) {
  picture_->setObjectName("previewPicture");
  picture_->setAccessibleName(qtr("What the model sees"));
  picture_->setFixedSize(kSide, kSide);
  facts_->setObjectName("previewFacts");
  for (QLabel* label : {picture_, name_, facts_}) label->setAlignment(Qt::AlignCenter);
  QVBoxLayout* layout = column({picture_}, 4);
  QHBoxLayout* stepping = row({iconButton("left", qtr("Previous image"), [this] { step(-1); }), name_,
                               iconButton("right", qtr("Next image"), [this] { step(1); })},
                              2);
  stepping->setStretchFactor(name_, 1);
  layout->addLayout(stepping);
  layout->addWidget(facts_);
  layout->addStretch();
  setLayout(layout);
  setFixedWidth(kSide);
}

void ImagePreviewPane::setImages(std::shared_ptr<const SampleFiles> files, const InputOptions& options) {
  files_ = std::move(files);
  options_ = options;
  step(0);
}

void ImagePreviewPane::step(std::int64_t distance) {
  const std::int64_t count = std::ssize(files_->names);
  index_ = (index_ + distance + count) % count;
  name_->setText(qs(files_->names[index_]));
  jobs_.start(
      this, "preview", qtr("Preparing an image"),
      [path = files_->pathOf(index_), options = options_, model = model_](Job&) {
        return previewImage(path, options, *model);
      },
      [this](const ImagePreview& preview) {
        picture_->setPixmap(pictureOf(preview.pixels, devicePixelRatioF()));
        facts_->setText(qtr("{}, from {:.3g} to {:.3g}", formatShape(preview.inputShape), preview.lowest,
                            preview.highest));
      },
      [this](const QString& message) {
        picture_->setText(message);
        facts_->clear();
      });
}

}  // namespace ql
