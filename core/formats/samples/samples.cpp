#include "core/formats/samples/samples.h"

#include "core/base/error.h"
#include "core/formats/dumps/saved_inputs.h"
#include "core/formats/samples/array_samples.h"
#include "core/formats/samples/filled_inputs.h"
#include "core/formats/samples/generated_samples.h"
#include "core/formats/samples/image_samples.h"
#include "core/formats/samples/labels/labels.h"
#include "core/formats/samples/sound_samples.h"
#include "core/formats/text/text_samples.h"

namespace ql {

std::shared_ptr<const Samples> openSamples(const InputOptions& options, const Model& model) {
  if (options.path.empty()) {
    require(options.labels.empty(), "{}: labels need the inputs that they belong to", options.labels);
    require(options.classes.empty(), "{}: labels need the inputs that they belong to", options.classes);
    return generateSamples(options, model);
  }
  if (holdsSavedInputs(options.path))
    return withLabels({.samples = openSavedInputs(options, model)}, {}, options, model);
  if (options.text) return openTextSamples(options, model);
  SampleFiles files = inContext(options.path, [&] { return findSampleFiles(options.path, options.labels); });
  require(!files.names.empty(),
          "{}: no inputs were found here. They can be .npy, .npz or raw .bin files, images, sounds, or "
          "input_N.pb files",
          options.path);
  SamplesAndLabels opened;
  if (files.kind == SampleKind::Images) {
    opened.samples = openImageSamples(files, options, model);
  } else if (files.kind == SampleKind::Sounds) {
    opened.samples = openSoundSamples(files, options, model);
  } else {
    opened = withInputsFilled(files, model,
                              [&](const Model& fed) { return openArraySamples(files, options, fed); });
  }
  return withLabels(std::move(opened), files, options, model);
}

std::string nameOfRows(const std::vector<SampleRow>& rows) {
  return rows.size() == 1 ? rows[0].name : fmt::format("{}..{}", rows.front().name, rows.back().name);
}

bool looksLikeSamples(const Path& path) {
  try {
    return hasSampleFiles(path) || holdsSavedInputs(path);
  } catch (const Error&) {
    return false;
  }
}

bool holdsImages(const Path& path) {
  return looksLikeSamples(path) && findSampleFiles(path).kind == SampleKind::Images;
}

bool holdsSounds(const Path& path) {
  return looksLikeSamples(path) && findSampleFiles(path).kind == SampleKind::Sounds;
}

}  // namespace ql
