#pragma once

#include "core/formats/samples/sample_files.h"
#include "core/formats/samples/samples.h"

namespace ql {

std::shared_ptr<const Samples> openImageSamples(SampleFiles files, const InputOptions& options,
                                                const Model& model);

/// What a model sees of one image.
struct ImagePreview {
  Tensor pixels;  ///< uint8, height × width × (1 or 3), with the channels in the model's order.
  Shape inputShape;
  double lowest = 0;  ///< Of the values that are fed.
  double highest = 0;
};

ImagePreview previewImage(const Path& image, const InputOptions& options, const Model& model);

}  // namespace ql
