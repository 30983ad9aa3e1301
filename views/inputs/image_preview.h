#pragma once

#include <QWidget>

#include "core/formats/samples/sample_files.h"
#include "core/formats/samples/samples.h"

class QLabel;

namespace ql {

class Jobs;

/// Shows what a model sees of each image, one at a time.
class ImagePreviewPane : public QWidget {
 public:
  ImagePreviewPane(Jobs& jobs, std::shared_ptr<const Model> model);

  /// Stays at the same image if there is one.
  void setImages(std::shared_ptr<const SampleFiles> files, const InputOptions& options);

 private:
  void step(std::int64_t distance);

  Jobs& jobs_;
  std::shared_ptr<const Model> model_;
  std::shared_ptr<const SampleFiles> files_;
  InputOptions options_;
  std::int64_t index_ = 0;
  QLabel* picture_;
  QLabel* name_;
  QLabel* facts_;
};

}  // namespace ql
