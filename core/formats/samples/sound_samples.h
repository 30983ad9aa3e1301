#pragma once

#include "core/formats/samples/sample_files.h"
#include "core/formats/samples/samples.h"

namespace ql {

/// For a model that takes a waveform, with or without its mask, its length and its sample rate.
std::shared_ptr<const Samples> openSoundSamples(SampleFiles files, const InputOptions& options,
                                                const Model& model);

}  // namespace ql
