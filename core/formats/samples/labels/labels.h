#pragma once

#include "core/formats/samples/labels/found_labels.h"
#include "core/formats/samples/sample_files.h"

namespace ql {

/// The same samples with the labels of `options.labels`, which must fit, or else with those that the inputs
/// bring along, if they do. Their notices say where the labels come from, or why some were not taken.
std::shared_ptr<const Samples> withLabels(SamplesAndLabels opened, const SampleFiles& files,
                                          const InputOptions& options, const Model& model);

}  // namespace ql
