#pragma once

#include <functional>

#include "core/formats/samples/labels/found_labels.h"
#include "core/formats/samples/sample_files.h"
#include "core/formats/samples/samples.h"

namespace ql {

/// Calls `open` with a model that lacks the masks, positions and caches that the files do not have, and fills
/// those in for each of its samples.
SamplesAndLabels withInputsFilled(const SampleFiles& files, const Model& model,
                                  const std::function<SamplesAndLabels(const Model&)>& open);

}  // namespace ql
