#include "core/formats/samples/samples.h"

#include "core/base/error.h"
#include "core/formats/samples/array_samples.h"
#include "core/formats/samples/generated_samples.h"
#include "core/formats/samples/image_samples.h"
#include "core/formats/samples/labels.h"

namespace ql {

std::shared_ptr<const Samples> openSamples(const InputOptions& options, const Model& model) {
  if (options.path.empty()) {
    require(options.labels.empty(), "{}: labels need the inputs that they belong to", options.labels);
    return generateSamples(options, model);
  }
  SampleFiles files = inContext(options.path, [&] { return findSampleFiles(options.path, options.labels); });
  require(
      !files.names.empty(),
      "{}: no inputs were found here. They can be .npy, .npz or raw .bin files, images, or input_N.pb files",
      options.path);
  auto samples = files.kind == SampleKind::Images ? openImageSamples(std::move(files), options, model)
                                                  : openArraySamples(files, options, model);
  return withLabels(std::move(samples), options, *model.graph);
}

bool looksLikeSamples(const Path& path) {
  try {
    return hasSampleFiles(path);
  } catch (const Error&) {
    return false;
  }
}

bool holdsImages(const Path& path) {
  return looksLikeSamples(path) && findSampleFiles(path).kind == SampleKind::Images;
}

}  // namespace ql
