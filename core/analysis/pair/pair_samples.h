#pragma once

#include "core/analysis/model/open_model.h"
#include "core/formats/samples/samples.h"
#include "core/match/sided.h"

namespace ql {

/// openSamples() for the reference. Generated values, pictures and sounds follow the ranges that the
/// quantized model expects at its inputs, which is all that the files tell of the real data.
std::shared_ptr<const Samples> openSamples(InputOptions options, const Sided<ModelPtr>& models);

}  // namespace ql
